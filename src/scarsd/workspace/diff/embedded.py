"""Tests that live inside source files, where a fix can change them."""

import re

# An example runs from its prompt to a blank line or the end of the docstring, and so includes its expected output.
_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:\r?$|>>> |\"\"\"|'''|```)).*)*""")
_RUST_EXAMPLE = re.compile(r"(?ms)^[ \t]*//[/!] *```.*?^[ \t]*//[/!] *```")
_RUST_TEST = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:rs)?test\b)")
_RUST_PIECE = re.compile(r"""//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|[{};]""")


def embedded_tests(path: str, text: str | None) -> list[list[str]]:
    """Return each doctest, or Rust item that is compiled for tests only, without its indentation."""
    text = text or ""
    if not path.endswith(".rs"):
        found = _DOCTEST.findall(text)
    elif path.endswith("/tests.rs") or "/tests/" in path:
        found = [text]
    else:
        found = [*_RUST_EXAMPLE.findall(text), *_rust_items(text)]
    return [[line.strip() for line in each.splitlines()] for each in found if each]


def _rust_items(text: str) -> list[str]:
    items, end = [], 0
    while start := _RUST_TEST.search(text, end):
        depth, end = 0, len(text)
        for piece in _RUST_PIECE.finditer(text, start.end()):
            depth += (piece[0] == "{") - (piece[0] == "}")
            if depth <= 0 and piece[0] in ("}", ";"):
                end = piece.end()
                break
        items.append(text[start.start() : end])
    return items
