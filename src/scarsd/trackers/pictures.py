"""Finds the pictures in a ticket's Markdown."""

import re

_CODE = re.compile(r"^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1|\Z)|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_PICTURE = re.compile(
    r"!\[[^\]\n]{0,500}\]\(\s*(?:<(?P<bracketed>[^>\n]{1,2000})>|(?P<plain>(?:[^\s()]|\([^\s()]*\))+))"
    r"|!\[(?P<alt>[^\]\n]{0,500})\](?:\[(?P<label>[^\]\n]{0,500})\])?"
    r"|<img\s[^>]{0,2000}?(?<![\w-])src\s*=\s*(?:\"(?P<double>[^\"]+)\"|'(?P<single>[^']+)'|(?P<bare>[^\s>]+))"
    # As Jira's are written. One that has no name may be a picture too.
    r"|\[attachment: (?P<attached>[^\]\n]{1,500}\.(?:png|jpe?g|gif|webp)|[0-9a-f-]{36})\]",
    re.IGNORECASE | re.ASCII,  # macOS puts a narrow no-break space in a screenshot's name.
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\]\n]+)\]: *<?([^\s>]+)", re.MULTILINE | re.ASCII)


def pictures_in(markdown: str) -> list[str]:
    """List each picture's path, address or name once, in the order of the text."""
    text = _CODE.sub("", markdown)
    defined = {label.lower(): address for label, address in _DEFINITION.findall(text)}
    names = (
        found[found.lastgroup or 0] if found["alt"] is None else defined.get((found["label"] or found["alt"]).lower())
        for found in _PICTURE.finditer(text)
    )
    return list(dict.fromkeys(name.replace("&amp;", "&") for name in names if name))
