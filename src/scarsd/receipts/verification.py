"""Rechecks a record from its raw materials, taking none of its conclusions on trust."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Verdict
from scarsd.contracts.suite import Report, SuitePart, SuiteRun, file_of
from scarsd.contracts.transcript import End, parse_line
from scarsd.gate.mutants import MutantJudge, MutantOutcome, Runs
from scarsd.gate.proof import Comparison, Proof
from scarsd.gate.square import Square, SquareName
from scarsd.gate.truth import Truth
from scarsd.ledger.audit import unsafe
from scarsd.ledger.entries import (
    Assigned,
    BaselineRan,
    CaughtUp,
    Declined,
    Delivered,
    DeliveryPrepared,
    Ending,
    Entry,
    Failed,
    Mutated,
    Passed,
    Proposed,
    Proved,
    Reopened,
    ReprosAdded,
    Responded,
    Resumed,
    Revoked,
    Staged,
    Waived,
)
from scarsd.ledger.entries.statements import Objected, SignedOff, Submitted
from scarsd.ledger.state.delivery import DeliveryState
from scarsd.ledger.state.fold import fold, replay
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.switch import has_work
from scarsd.receipts.materials import Materials, blobs_named
from scarsd.receipts.team import signature_problems, stage_problems
from scarsd.workspace.runners import ReportError, from_the_top, read_report
from scarsd.workspace.runners.report import merge_reports

# Every scarsd writes these fields of a proof, so leaving one out does not exempt it from the comparison.
_ALWAYS_STORED = {
    "extent",
    "squares",
    "newly_failing",
    "new_tests",
    "embedded",
    "witnesses",
    "weak_witnesses",
    "unfixed",
    "regressions",
    "flaky",
    "changed_expectations",
    "unplanned",
    "removed",
    "skipped",
    "dropped",
    "exit_code",
    "exit_agrees",
    "messages",
}


def violations(entries: Sequence[Entry], materials: Materials) -> list[str]:
    """List what is wrong with a chain of entries whose hashes have been checked."""
    found: list[str] = []

    def check(entry: Entry, before: TicketState | None) -> None:
        try:
            problems = [*_own_problems(entry, materials), *(_problems(entry, before, materials) if before else ())]
        except SetupError as error:
            problems = [str(error)]
        found.extend(f"Entry {entry.seq} ({entry.body.kind}): {problem}" for problem in problems)

    entry = entries[0]
    try:
        check(entry, None)
        for before, entry in replay(entries):
            check(entry, before)
        # Callers go on to ask for the status of a record that verifies, so that must not raise.
        has_work(state := fold(entries))
        GateStatus(state)
    except (ArithmeticError, AssertionError, LookupError, RecursionError, ValueError):
        # The fold takes for granted what an orchestrator guarantees, such as that only a worker that began can end.
        found.append(f"Entry {entry.seq} ({entry.body.kind}): it cannot follow from the entries before it")
    return found


def _own_problems(entry: Entry, materials: Materials) -> Iterator[str]:
    if entry.act is not entry.body.act:
        yield f"it is recorded as {entry.act}, and is a {entry.body.act}"
    for name in set(blobs_named(entry.body)):
        materials.blob(name)


def _problems(entry: Entry, before: TicketState, materials: Materials) -> Iterator[str]:
    yield from unsafe(before, entry)
    if _comes_too_late(entry, before.delivery):
        yield "it changes what the gate rests on, after the gate was passed"
    match body := entry.body:
        case Resumed() | Reopened():
            yield from _loosened_pins(body, before)
        case Proposed() | Responded() | Declined() | Failed():
            yield from _transcript_problems(body, materials)
        case BaselineRan():
            reread(body.run, before, materials)
        case Proved():
            yield from _proof_problems(body, before, materials)
        case Mutated():
            yield from _mutant_problems(body, before, materials)
        case Assigned():
            for trial in (item.mutant_trial for item in body.items if item.mutant_trial):
                yield from _mutant_problems(Mutated(tree=body.record.tree, trials=(trial,)), before, materials)
        case Staged():
            yield from stage_problems(body, before, materials)
        case SignedOff() | Objected() | Submitted():
            yield from signature_problems(entry, body, before, materials)
        case DeliveryPrepared():
            commit = materials.commit(body.commit).decode(errors="replace")
            if not commit.startswith(f"tree {body.tree}\n"):
                yield f"the commit {body.commit[:12]} does not hold the tree that was proven"
            # Where a reopened ticket needed no change, the commit is the one that the branch had already.
            is_new = before.delivery.branch_base is None or before.delivery.branch_base.tip != body.commit
            if is_new and re.findall("(?m)^Scarsd-Head: (.*)$", commit)[-1:] != [entry.previous]:
                yield f"the commit {body.commit[:12]} names another chain of entries as its own"
        case Delivered():
            intent = before.delivery.intent
            if not intent or (intent.commit, intent.tree) != (body.commit, body.tree):
                yield "its commit is not the one that was prepared"


def _comes_too_late(entry: Entry, delivery: DeliveryState) -> bool:
    """A commit names only the entries before it, so one added later could make it seem to vouch for anything."""
    body = entry.body
    is_verdict = isinstance(body, Responded) and isinstance(body.result, Verdict)
    is_evidence = is_verdict or isinstance(body, BaselineRan | Proved | Mutated | Staged | SignedOff | Objected)
    if isinstance(delivery.end, Delivered | Passed):
        return is_evidence or isinstance(
            body, Assigned | Ending | Waived | ReprosAdded | CaughtUp | Revoked | DeliveryPrepared
        )
    return is_evidence and delivery.intent is not None


def _loosened_pins(body: Resumed | Reopened, before: TicketState) -> Iterator[str]:
    """How tests are run may be corrected until a baseline has worked. The review and the mutants can never change."""
    keeps_base = isinstance(body, Resumed) or body.branch_base.base == before.opened.base
    pinned = ("review", "mutants", *(("tests", "sandbox") if before.change.baseline and keeps_base else ()))
    if changed := [key for key in pinned if getattr(body.config.settings, key) != getattr(before.settings, key)]:
        yield f"it changes settings that were pinned: {', '.join(changed)}"


def _transcript_problems(ending: Ending, materials: Materials) -> Iterator[str]:
    if ending.transcript is None:
        if not isinstance(ending, Failed):
            yield "it names no transcript"
        return
    content = materials.transcript(ending.worker, ending.transcript)
    if isinstance(ending, Responded | Declined):
        try:
            last = parse_line(content[content.rfind(b"\n", 0, -1) + 1 :])
        except ValueError:
            last = None
        said = (last.result, last.usage, last.program) if isinstance(last, End) else None
        if said != (ending.result, ending.usage, ending.program):
            yield f"the transcript of {ending.worker} does not end with this result"


def _proof_problems(proved: Proved, before: TicketState, materials: Materials) -> Iterator[str]:
    """A field that is newer than the record is not compared, unless the gate would then decide otherwise."""
    stored, recomputed = proved.proof, recompute(proved.runs, before, materials)
    differing = [field for field, value in recomputed if not _agrees(getattr(stored, field), value)]
    if wrong := [field for field in differing if field in stored.model_fields_set | _ALWAYS_STORED]:
        yield f"the stored reports do not give what it records for {', '.join(wrong)}"
    elif stored != recomputed:
        whole = proved.model_copy(update={"proof": recomputed})
        if _truths(_with_proof(before, proved)) != _truths(_with_proof(before, whole)):
            yield "it leaves out a finding of the stored reports on which the gate depends"


def _mutant_problems(mutated: Mutated, before: TicketState, materials: Materials) -> Iterator[str]:
    if mutated.tree != before.change.tree or any(run.tree != mutated.tree for run in mutated.controls):
        yield "its tree is not the candidate's"
    for trial, outcome in zip(mutated.trials, mutant_outcomes(mutated, before, materials), strict=True):
        if outcome != trial.outcome:
            place = f"{trial.mutant.path}:{trial.mutant.line}"
            yield f"it records the mutant of {place} as {trial.outcome}, and the stored reports give {outcome}"


def mutant_outcomes(mutated: Mutated, before: TicketState, materials: Materials) -> list[MutantOutcome]:
    """Work out each mutant's outcome again from the runner's own reports."""

    def read(runs: Sequence[SuiteRun]) -> Runs:
        return [(run, reread(run, before, materials)) for run in runs]

    if before.change.proved is None:
        raise SetupError("it has no proof to compare the mutants with")
    green, probe = before.change.proved.runs.get("green", ()), [mutated.probe] if mutated.probe else []
    judge = MutantJudge(read(green), read(mutated.controls), read(probe), before.settings.tests.quarantine)
    return [judge.outcome(read(trial.runs)) for trial in mutated.trials]


def _with_proof(state: TicketState, proved: Proved) -> TicketState:
    return replace(state, change=replace(state.change, proved=proved))


def _agrees(stored: object, recomputed: object) -> bool:
    """Say whether the two are equal, apart from fields at any depth that were not stored."""
    if isinstance(stored, BaseModel) and type(stored) is type(recomputed):
        return all(_agrees(getattr(stored, field), getattr(recomputed, field)) for field in stored.model_fields_set)
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        return stored.keys() == recomputed.keys() and all(_agrees(stored[key], recomputed[key]) for key in stored)
    return stored == recomputed


def _truths(state: TicketState) -> dict[str, Truth]:
    gate_status = GateStatus(state)
    return {name: gate_status.truth(name) for name in gate_status.conditions}


def recompute(runs: Mapping[SquareName, Sequence[SuiteRun]], before: TicketState, materials: Materials) -> Proof:
    """Work out the proof again from the runner's own reports."""
    if before.change.candidate is None or "baseline" not in runs:
        raise SetupError("it has no candidate or no baseline")
    if any(len({run.tree for run in square}) > 1 for square in runs.values()):
        raise SetupError("the runs of one square are of different trees")
    squares = {
        name: Square(((run, reread(run, before, materials)) for run in square), before.settings.tests.quarantine)
        for name, square in runs.items()
    }
    return Comparison(squares, before.requirements(before.change.candidate)).proof()


def reread(run: SuiteRun | SuitePart, state: TicketState, materials: Materials) -> Report | None:
    """Return a run's stored report, after checking it against what the runner wrote."""
    if run.report is None:
        return None
    raw = [materials.blob(name) for name in run.raw]
    try:
        stored = Report.model_validate_json(materials.blob(run.report))
        if isinstance(run, SuiteRun) and run.parts:
            report = merge_reports(reread(part, state, materials) or Report() for part in run.parts)
        else:
            folder = run.folder if isinstance(run, SuitePart) else ""
            files = {
                file_of(name).removeprefix(folder and f"{folder}/") for name in (*stored.cases, *stored.load_errors)
            }
            (runner,) = set(run.runners) or {state.settings.tests.runner or ""}
            report = from_the_top(read_report(runner, raw, files, "", state.opened.rules) if raw else Report(), folder)
    except (ValueError, ReportError):
        raise SetupError("a stored report cannot be read") from None
    if (report.cases, report.load_errors.keys()) != (stored.cases, stored.load_errors.keys()):
        raise SetupError("a stored report differs from what the runner wrote")
    return stored
