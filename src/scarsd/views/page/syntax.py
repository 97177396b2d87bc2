"""Syntax colours, as pieces of plain text with a class for each."""

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

Pieces = list[tuple[str, str]]

# Lexers are regular expressions, and some are slow on large or minified files.
_LARGEST = 100_000
_LONGEST_LINE = 1000
_CLASSES = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))


def coloured(path: str, content: bytes | None) -> list[Pieces]:
    """Colour each line of a file, if it can be done. The whole file is read, since a hunk may begin inside a string."""
    if not content or len(content) > _LARGEST or max(map(len, content.split(b"\n"))) > _LONGEST_LINE:
        return []
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return []
    lines: list[Pieces] = [[]]
    for token, text in lexer.get_tokens(content.decode(errors="replace")):
        name = next((name for family, name in _CLASSES if family in token.split()), "")
        first, *rest = text.split("\n")
        lines[-1].append((name, first))
        lines += [[(name, each)] for each in rest]
    return lines
