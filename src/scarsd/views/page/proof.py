"""Prepares the page's sections on the proof and the gate."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import get_args

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import Report, file_of
from scarsd.contracts.text import gist, printable
from scarsd.gate.square import SquareName, Tally
from scarsd.gate.truth import Truth
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.receipts.materials import Materials
from scarsd.views.outcome import in_words
from scarsd.views.squares import cell


@dataclass(frozen=True)
class SquareCell:
    name: SquareName
    result: str
    tone: str
    runs: int


@dataclass(frozen=True)
class Witness:
    name: str
    remark: str
    failure: str

    @property
    def gist(self) -> str:
        return gist(self.failure)


@dataclass(frozen=True)
class StageRow:
    name: str
    tone: str
    text: str
    after: list[str]
    """What it directly follows, where that is not simply the whole row above."""


def squares(change: ChangeState) -> dict[SquareName, SquareCell]:
    if change.proved is None:
        return {}
    proof, runs = change.proved.proof, change.proved.runs
    return {
        name: SquareCell(name, cell(proof, name), _tone(proof.squares.get(name)), len(runs.get(name, ())))
        for name in get_args(SquareName)
    }


def _tone(tally: Tally | None) -> str:
    if tally is None:
        return "idle"
    if tally.failed or tally.broken:
        return "false"
    return "unknown" if tally.problem else "true"


def witnesses(state: TicketState, materials: Materials) -> list[Witness]:
    """List the witnesses with their failures on the old code, so that a reviewer can see why each one failed."""
    if state.change.proved is None:
        return []
    proof = state.change.proved.proof
    failures: dict[str, str] = {}
    for name in (run.report for run in state.change.proved.runs.get("red", ()) if run.report):
        with suppress(SetupError):  # The page begins by saying that the record does not verify.
            report = Report.model_validate_json(materials.blob(name))
            failures |= report.load_errors | report.messages
    remarks = {test: "written by a critic" for test in proof.witnesses if file_of(test) in state.repairs.repros}
    remarks |= dict.fromkeys(proof.weak_witnesses, "weak")
    return [
        Witness(test, remarks.get(test, ""), printable(failures.get(test) or failures.get(file_of(test), "")).strip())
        for test in proof.witnesses
    ]


def stage_outputs(state: TicketState, materials: Materials) -> dict[str, str]:
    """Return what each of the team's stages printed on the candidate, if anything."""
    outputs = {}
    for staged in filter(None, map(state.change.staged, state.gate.stages)):
        with suppress(SetupError):
            outputs[staged.stage] = printable(materials.blob(staged.run.output).decode(errors="replace")).strip()
    return {name: output for name, output in outputs.items() if output}


def stage_rows(gate_status: GateStatus) -> list[list[StageRow]]:
    """Arrange the conditions in rows by their depth in the graph. Those in one row do not wait for each other."""
    after = {name: condition.after for name, condition in gate_status.conditions.items()}
    depth: dict[str, int] = {}
    ancestors: dict[str, set[str]] = {}
    for name in TopologicalSorter(after).static_order():
        depth[name] = 1 + max((depth[earlier] for earlier in after[name]), default=-1)
        ancestors[name] = {*after[name]}.union(*(ancestors[earlier] for earlier in after[name]))
    rows: dict[int, list[str]] = defaultdict(list)
    for name in after:
        rows[depth[name]].append(name)

    def stage(name: str) -> StageRow:
        implied = {each for earlier in after[name] for each in ancestors[earlier]}
        direct = [earlier for earlier in after[name] if earlier not in implied]
        is_plain = {*direct} == {*rows.get(depth[name] - 1, ())}
        return StageRow(name, *_judged(gate_status, name), [] if is_plain else direct)

    return [[stage(name) for name in rows[level]] for level in sorted(rows)]


def _judged(gate_status: GateStatus, name: str) -> tuple[str, str]:
    truth, why = gate_status.truth(name), gate_status.why(name)
    if name in gate_status.waived and truth is not Truth.TRUE:
        return "waived", f"Waived. {why}"
    if truth is Truth.UNKNOWN and not why:
        return "idle", "Not known yet"
    return truth.value, why or in_words(gate_status, name)
