"""Prepares the diff, with each finding and surviving mutant under the line that it is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import normpath

from scarsd.contracts.mutants import Mutant
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.findings import FindingOutcome, finding_outcomes
from scarsd.views.page.syntax import Pieces, coloured
from scarsd.workspace.git.repository import Change, Repository

_MOST_FILES = 300
_FILE_BYTES = 200_000
_MOST_LINES = 20_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_HEADERS_SHOWN = (
    "old mode ",
    "new mode ",
    "new file mode 100755",
    "new file mode 12",
    "new file mode 16",
    "Binary files ",
)


@dataclass(frozen=True)
class PlacedFinding:
    outcome: FindingOutcome
    quoted: str = ""
    """Its line as the critic saw it, for a finding that is not shown under that line."""


@dataclass
class DiffRow:
    kind: str
    pieces: Pieces
    old: int | None = None
    new: int | None = None
    survivor: Mutant | None = None
    findings: list[PlacedFinding] = field(default_factory=list)


@dataclass
class DiffFile:
    change: Change
    is_test: bool
    rows: list[DiffRow]
    cut: bool
    findings: list[PlacedFinding] = field(default_factory=list)


@dataclass
class Diff:
    files: list[DiffFile] = field(default_factory=list)
    unshown: int = 0
    added: int = 0
    removed: int = 0
    elsewhere: list[PlacedFinding] = field(default_factory=list)


def change_of(repo: Repository, state: TicketState) -> Diff:
    diff = Diff()
    if candidate := state.change.candidate:
        base, tests = state.opened.base, {*candidate.diff.test_files} - {*candidate.diff.code_files}
        changes = sorted(repo.changes(base, candidate.commit), key=lambda change: change.path in tests)
        diff.added, diff.removed = sum(each.added for each in changes), sum(each.removed for each in changes)
        room = _MOST_LINES
        for change in changes[:_MOST_FILES]:
            rows, cut = _patch(repo, base, candidate.commit, change) if room else ([], True)
            diff.files.append(DiffFile(change, change.path in tests, rows[:room], cut or len(rows) > room))
            room = max(room - len(rows), 0)
        diff.unshown = len(changes) - len(diff.files)
    survivors = state.change.mutated.survivors if state.change.mutated else []
    at_line = {(each.path, each.line): each for each in survivors}
    for file in diff.files:
        for row in file.rows:
            row.survivor = at_line.get((file.change.path, row.new or 0))
    for outcome in finding_outcomes(state):
        _place(repo, diff, outcome)
    return diff


def _patch(repo: Repository, base: str, commit: str, change: Change) -> tuple[list[DiffRow], bool]:
    patch = repo.diff(base, commit, [change.path], _FILE_BYTES)
    if cut := len(patch.encode()) >= _FILE_BYTES:
        return list(_rows(patch, [], [])), cut
    old, new = (coloured(change.path, repo.read(each, change.path)) for each in (base, commit))
    return list(_rows(patch, old, new)), cut


def _rows(patch: str, old_lines: Sequence[Pieces], new_lines: Sequence[Pieces]) -> Iterator[DiffRow]:
    old = new = 0
    in_hunk = False
    for line in patch.split("\n")[:-1]:
        sign, text = line[:1], line[1:].removesuffix("\r")
        if hunk := _HUNK.match(line):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield DiffRow("hunk", [("", line)])
        elif line.startswith("diff "):
            in_hunk = False
        elif not in_hunk or sign == "\\":
            if in_hunk or line.startswith(_HEADERS_SHOWN):
                yield DiffRow("hunk", [("", line)])
        elif sign == "-":
            yield DiffRow("removed", _pieces(old_lines, old, text), old=old)
            old += 1
        elif sign == "+":
            yield DiffRow("added", _pieces(new_lines, new, text), new=new)
            new += 1
        else:
            yield DiffRow("kept", _pieces(new_lines, new, text), old=old, new=new)
            old, new = old + 1, new + 1


def _pieces(lines: Sequence[Pieces], number: int, text: str) -> Pieces:
    """Return a line's coloured pieces if they match git's text exactly, and otherwise git's text without colour."""
    pieces = lines[number - 1] if 0 < number <= len(lines) else []
    return pieces if "".join(piece for _, piece in pieces) == text else [("", text)]


def _place(repo: Repository, diff: Diff, outcome: FindingOutcome) -> None:
    path, line = normpath(outcome.finding.path), outcome.finding.line
    file = next((file for file in diff.files if file.change.path == path), None)
    if file and outcome.current and line and (row := next((row for row in file.rows if row.new == line), None)):
        row.findings.append(PlacedFinding(outcome))
        return
    lines = (repo.read(outcome.tree, path) or b"").split(b"\n") if line else []
    quoted = lines[line - 1][:300].decode(errors="replace").strip() if line and 0 < line <= len(lines) else ""
    (file.findings if file else diff.elsewhere).append(PlacedFinding(outcome, quoted))
