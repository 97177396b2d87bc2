"""Choosing the mutants of a change, and the order in which to try them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from scarsd.contracts.mutants import Mutant
from scarsd.workspace.mutants.edits import Kind, edits
from scarsd.workspace.mutants.files import is_hand_written
from scarsd.workspace.mutants.hunks import Hunk, changes_code, code_rows, hunks, undone
from scarsd.workspace.mutants.source import Source, words
from scarsd.workspace.syntax import language_of

_Line = tuple[str, ...]


class Found(NamedTuple):
    mutants: list[Mutant]
    hunks_only: dict[str, str]
    """The files that got no mutants by syntax, each with the cause."""


class _File(NamedTuple):
    old: Source
    new: Source
    hunks: list[Hunk]


def mutants_of(versions: Mapping[str, tuple[str, str]], *, undo: bool = True) -> Found:
    """Take the old and the new text of each file. One that is absent on a side is empty there."""
    files = [_compare(path, old, new) for path, (old, new) in sorted(versions.items()) if is_hand_written(old, new)]
    removed = Counter(line for old, _, changed in files for hunk in changed for line in _lines(old, hunk.old).values())
    added = Counter(line for _, new, changed in files for hunk in changed for line in _lines(new, hunk.new).values())
    # A single hunk undone is the old code, which the witnesses have rejected already.
    has_several = sum(len(file.hunks) for file in files) > 1
    found: list[tuple[Kind, Mutant]] = []
    hunks_only = {}
    for old, new, changed in files:
        if not (changed and new.text):
            continue
        for hunk in changed if undo and has_several and (old.text or not new.language) else ():
            before, after = Counter(_lines(old, hunk.old).values()), Counter(_lines(new, hunk.new).values())
            is_moved = _mostly_in(before - after, added) or _mostly_in(after - before, removed)
            if not is_moved and (mutant := undone(hunk, old, new)):
                found.append((Kind.HUNK, mutant))
        if new.root and new.language:
            # A line that was only moved or indented is not the change's to test.
            rows = {row for hunk in changed for row, line in _lines(new, hunk.new).items() if line not in removed}
            found += edits(new, new.language, rows)
        elif new.language:
            hunks_only[new.path] = f"it does not parse as {language_of(new.path)}"
        else:
            hunks_only[new.path] = "scarsd has no mutants for this language"
    return Found(_in_order(found), hunks_only)


def _compare(path: str, old_text: str, new_text: str) -> _File:
    found = hunks(old_text, new_text)
    old = Source(path, old_text, (row for hunk in found for row in hunk.old))
    new = Source(path, new_text, (row for hunk in found for row in hunk.new))
    return _File(old, new, [hunk for hunk in found if changes_code(hunk, old, new)])


def _lines(source: Source, rows: range) -> dict[int, _Line]:
    return {row: words(code) for row, code in code_rows(source, rows).items()}


def _mostly_in(lines: Counter[_Line], others: Counter[_Line]) -> bool:
    return 2 * (lines & others).total() > lines.total()


def _in_order(found: Iterable[tuple[Kind, Mutant]]) -> list[Mutant]:
    """Put the most telling first, but spread them, so that the first few cover many lines and every file."""
    on_line, in_file = Counter[tuple[str, int]](), Counter[str]()
    scores, turns = {}, {}
    for number, (kind, mutant) in enumerate(sorted(found, key=lambda each: each[0])):
        # Each further hunk ranks lower, or a change with many would get no other kind.
        scores[mutant] = (number if kind is Kind.HUNK else kind) + 2 * on_line[mutant.path, mutant.line]
        on_line[mutant.path, mutant.line] += 1
    for mutant in sorted(scores, key=scores.__getitem__):
        turns[mutant] = in_file[mutant.path]
        in_file[mutant.path] += 1
    return sorted(turns, key=turns.__getitem__)
