"""Mutants in any language: one hunk of the change, undone."""

from difflib import SequenceMatcher
from typing import NamedTuple

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.text import counted, storable
from scarsd.workspace.mutants.source import Source, split_lines, words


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


def undone(hunk: Hunk, old: Source, new: Source) -> Mutant | None:
    """Undo a hunk, unless that is sure to break the file, or the hunk looks like tidying up."""
    where, restored = new.rows(hunk.new.start, hunk.new.stop), old.text[old.rows(hunk.old.start, hunk.old.stop)]
    removed, added = code_rows(old, hunk.old), code_rows(new, hunk.new)
    if storable(restored) != restored or _open_brackets(restored) != _open_brackets(new.text[where]):
        return None
    introduced = [name for name in _defined(new, hunk.new) if not old.names[name]]
    if not (added or removed) or any(new.names[name] > new.text[where].count(name) for name in introduced):
        return None
    if any(not new.names[name] for name in _defined(old, hunk.old)) and not added:
        return None
    if new.language and len(added) == len(removed) == 1 and _is_shortened(*removed.values(), *added.values()):
        return None
    if where.start == len(new.text) and not new.text.endswith("\n"):
        restored = f"\n{restored}"
    source, rows, how = (old, removed, "put back") if removed else (new, added, "removed")
    more = f"and {counted(len(rows) - 1, 'more line')} " if len(rows) > 1 else ""
    row = min(added, default=min(hunk.new.start, len(new.starts) - 2))
    return new.mutant(row, where, restored, source.text[source.rows(min(rows), min(rows) + 1)], more + how)


def _is_shortened(old: str, new: str) -> bool:
    """Return whether a line only lost some of its code, which was most often dead."""
    remaining = iter(words(old))
    return all(word in remaining for word in words(new))


def _open_brackets(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _defined(source: Source, rows: range) -> list[str]:
    """List the names that are defined on these rows and can be used outside them."""
    return [name for name, row, scope in source.definitions if row in rows and scope not in rows]
