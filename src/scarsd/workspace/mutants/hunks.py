"""Mutants in any language: one hunk of the change, undone."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.text import counted, storable
from scarsd.workspace.mutants.source import Source, split_lines, words
from scarsd.workspace.syntax import parse


class Hunk(NamedTuple):
    """The rows of the old file that gave way to those of the new."""

    old: range
    new: range


def hunks(old: str, new: str) -> list[Hunk]:
    before, after = ([line.rstrip() for line in split_lines(text)] for text in (old, new))
    found: list[Hunk] = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            continue
        # A blank line or a brace that both versions happen to have does not divide a hunk.
        if found and not any(map(str.isalnum, "".join(after[found[-1].new.stop : new_start]))):
            last = found.pop()
            old_start, new_start = last.old.start, last.new.start
        found.append(Hunk(range(old_start, old_end), range(new_start, new_end)))
    return found


def code_rows(source: Source, rows: range) -> dict[int, str]:
    """Return those of the rows that hold more than noise and punctuation, each with its code."""
    lines = {row: source.code(source.rows(row, row + 1)) for row in rows}
    return {row: line for row, line in lines.items() if set(words(line)) - set("{}[]")}


def changes_code(hunk: Hunk, old: Source, new: Source) -> bool:
    before, after = (
        [word for word in words(source.code(source.rows(rows.start, rows.stop))) if word not in "{}"]
        for source, rows in ((old, hunk.old), (new, hunk.new))
    )
    return before != after


def undone(changed: Sequence[Hunk], old: Source, new: Source) -> Iterator[Mutant]:
    """Undo each hunk that can be undone alone."""
    for hunk in changed:
        where, restored = new.rows(hunk.new.start, hunk.new.stop), old.text[old.rows(hunk.old.start, hunk.old.stop)]
        if restored and not restored.endswith("\n") and where.stop < len(new.text):
            restored += "\n"
        text = new.text[: where.start] + restored + new.text[where.stop :]
        if storable(restored) != restored or (new.root and not parse(new.path, storable(text))):
            continue
        removed, added = code_rows(old, hunk.old), code_rows(new, hunk.new)
        row = min(added, default=min(hunk.new.start, len(new.starts) - 2))
        source, rows, how = (old, removed, "put back") if removed else (new, added, "removed")
        if rows:
            more = f"and {counted(len(rows) - 1, 'more line')} " if len(rows) > 1 else ""
            first = source.text[source.rows(min(rows), min(rows) + 1)]
            yield new.mutant(row, where, restored, first, more + how)
