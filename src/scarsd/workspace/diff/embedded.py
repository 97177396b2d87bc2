"""Examples in documentation that are run as tests. They stay with the code, so a fix can change them."""

import re

# An example runs from its prompt to a blank line or the end of the docstring, and so includes its expected output.
_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:\r?$|>>> |\"\"\"|'''|```)).*)*""")
_RUST_EXAMPLE = re.compile(r"(?ms)^[ \t]*//[/!] *```.*?^[ \t]*//[/!] *```")
_FROM_FIRST_RUST_TEST = re.compile(r"(?s)#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:rs)?test\b).*")


def doctests(path: str, text: str) -> list[list[str]]:
    """Return the lines of each doctest, without their indentation."""
    found = (_RUST_EXAMPLE if path.endswith(".rs") else _DOCTEST).findall(text)
    return [[line.strip() for line in each.splitlines()] for each in found]


def embedded_tests(path: str, text: str, *, is_separated: bool) -> object:
    """Return the tests that stay with a file's code, to compare. They include Rust's, unless those were split off."""
    has_unit_tests = path.endswith(".rs") and not is_separated
    return doctests(path, text), _FROM_FIRST_RUST_TEST.findall(text) if has_unit_tests else []
