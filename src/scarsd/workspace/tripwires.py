"""Breaks the places of several mutants at once, so that one run shows which tests can reach any of them.

Mutants in one tree can hide each other. Tripwires cannot, since a test fails at the first one that it comes to.
"""

from collections.abc import Collection

from ast_grep_py import SgNode

from scarsd.contracts.mutants import Mutant
from scarsd.workspace.syntax import language_of, parse, span

UNPARSABLE = b")]}\n"
# No `except Exception` or `raises(Exception)` catches this. Other languages have no such error.
_RAISE = "raise BaseException"


def with_tripwires(path: str, content: bytes, mutants: Collection[Mutant]) -> bytes:
    """Make the Python functions that hold these mutants fail when called, or else the whole file when loaded."""
    if language_of(path) != "python":
        return UNPARSABLE
    places = [body.range() for body in _bodies(path, content)]
    rows = [mutant.line - 1 for mutant in mutants]
    chosen = {at for at, place in enumerate(places) if any(place.start.line <= row <= place.end.line for row in rows)}
    if not chosen:
        return UNPARSABLE
    tripped = _gutted(path, content, chosen)
    wrong = (content[: each.start] + each.replacement.encode() + content[each.end :] for each in mutants)
    is_contained = all(_gutted(path, each, chosen) == tripped for each in wrong)
    return tripped if is_contained else UNPARSABLE


def _bodies(path: str, content: bytes) -> list[SgNode]:
    """List the bodies of the outermost functions. A file that is not UTF-8, or does not parse, has none."""
    try:
        root = parse(path, content.decode())
    except UnicodeDecodeError:
        return []
    functions = root.find_all(kind="function_definition") if root else []
    outermost = (each for each in functions if all(up.kind() != each.kind() for up in each.ancestors()))
    return [body for each in outermost if (body := each.field("body"))]


def _gutted(path: str, content: bytes, chosen: Collection[int]) -> bytes:
    spans = [span(body) for at, body in enumerate(_bodies(path, content)) if at in chosen]
    for where in reversed(spans):
        text = content.decode()
        content = (text[: where.start] + _RAISE + text[where.stop :]).encode()
    return content
