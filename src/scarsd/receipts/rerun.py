"""Runs a record's tests and stages again. The record says what to run, and the reader's settings say where."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.mutants import Mutant
from scarsd.contracts.settings import Environment, Settings
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder
from scarsd.contracts.text import listed
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.mutants import deadline
from scarsd.gate.square import SquareName
from scarsd.gate.team import values_read
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import MutantTrial, Mutated, Proved, Staged
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.mutants import mutants_due
from scarsd.receipts.verification import mutant_outcomes, recompute
from scarsd.storage.state_dir import StateDir
from scarsd.workspace.diff.split import square_commits
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import remove
from scarsd.workspace.mutants import apply
from scarsd.workspace.runs.probe import probe
from scarsd.workspace.runs.stage import run_stage
from scarsd.workspace.runs.suite import run_suite

# This leaves out `setup`, which has the network, and `env`, which reaches `setup` and whose PATH decides the mounts.
_FROM_THE_RECORD = ("command", "select", "runner", "paths", "reports", "snapshots", "quarantine", "left_out")


@dataclass(frozen=True)
class _ScratchRepository(Repository):
    """The same repository with a state of its own, so that a rerun neither reads a cache nor leaves anything in one."""

    scratch: Path

    @property
    def state(self) -> StateDir:
        return StateDir(self.scratch)


def rerun_environment(recorded: Settings, own: Settings, path: str) -> Environment:
    """Combine the record's test commands with the sandbox of whoever is checking it."""
    tests = own.tests.model_copy(update={name: getattr(recorded.tests, name) for name in _FROM_THE_RECORD})
    variables = {suite.folder: suite.env for suite in own.tests.suites}
    suites = (suite.model_copy(update={"env": variables.get(suite.folder, {})}) for suite in recorded.tests.suites)
    tests = tests.model_copy(update={"folder": "", "suites": tuple(suites)})
    return Environment(tests=tests, sandbox=own.sandbox, path=path)


def require_rerunnable(repo: Repository, state: TicketState) -> None:
    if state.change.proved is None:
        raise SetupError(f"{state.ticket.id} has no proof yet, so there is nothing to run again. Leave out --rerun.")
    if repo.resolve(base := state.opened.base) != base:
        raise SetupError(
            f"This repository does not have {base[:12]}, the commit that {state.ticket.id} started from. "
            "Fetch it, or change to a clone that has it."
        )


def import_objects(repo: Repository, objects: Iterable[tuple[str, bytes]]) -> None:
    """Write a receipt's git objects to the repository. No ref names them, so `git gc` removes them in time."""
    for kind, content in objects:
        repo.git("hash-object", "-w", "-t", kind, "--stdin", input=content)


def stages_run(state: TicketState) -> list[Staged]:
    """Return the stages that gave a result on the latest candidate."""
    return [staged for staged in map(state.change.staged, state.gate.stages) if staged and not staged.run.problem]


def rerun(repo: Repository, state: TicketState, environment: Environment, starting: Callable[[str], None]) -> list[str]:
    """Repeat each run of the latest proof, each mutant and each stage, and say what now comes out differently."""
    assert state.change.proved
    assert state.change.candidate
    base, recorded = state.opened.base, state.change.proved
    if repo.resolve(commit := state.change.candidate.commit) != commit or repo.tree_of(commit) != recorded.tree:
        return ["The candidate's commit is missing, or does not hold the tree that was proven"]
    # The split is made again, or a record could call any failing tree its red square.
    commits = square_commits(repo, base, commit, environment.tests, state.opened.rules)
    for name, square in recorded.runs.items():
        if any(run.tree != repo.tree_of(commits[name]) for run in square):
            return [f"The {name} square was run on a tree that does not come from the base and the change"]
    found = summarize_diff(repo, base, commit, state.settings.tests, state.gate.checking, state.opened.rules)
    candidate = state.change.candidate.model_copy(update={"diff": found})
    with_new_diff = replace(state, change=replace(state.change, candidate=candidate))
    with _scratch_repository(repo) as scratch:
        probe(scratch, environment, base)
        runs: dict[SquareName, tuple[SuiteRun, ...]] = {}
        for name, square in recorded.runs.items():
            starting(name)
            runs[name] = tuple(
                _repeat_suite(scratch, run, commits[name], environment, state.opened.rules) for run in square
            )
        again = Proved(tree=recorded.tree, runs=runs, proof=recompute(runs, with_new_diff, OnDisk(scratch)))
        mutants: list[str] = []
        left_out = _left_out(repo, with_new_diff)
        if (mutated := state.change.mutated) and (mutated.trials or left_out):
            starting("mutants")
            proved_again = replace(state, change=replace(state.change, proved=again))
            mutants += _repeat_mutants(scratch, proved_again, mutated, left_out, commit, environment)
        stage_runs = {}
        for staged in stages_run(state):
            starting(staged.stage)
            stage_runs[recorded.tree, staged.stage] = _repeat_stage(scratch, state, staged, commit, environment)
    rerun_change = replace(state.change, candidate=candidate, proved=again, stage_runs=stage_runs)
    return [
        *_differences(recorded, again),
        *mutants,
        *_changed_truths(GateStatus(state), GateStatus(replace(state, change=rerun_change))),
    ]


def _repeat_suite(
    repo: Repository, run: SuiteRun, commit: str, environment: Environment, rules: int, timeout_s: float | None = None
) -> SuiteRun:
    order = SuiteOrder(
        commit=commit,
        tree=run.tree,
        environment=environment,
        files=run.files,
        attempt=run.attempt,
        timeout_s=timeout_s,
        rules=rules,
    )
    return run_suite(repo, order)


def _left_out(repo: Repository, state: TicketState) -> list[Mutant]:
    """List the mutants that `pinned` vouches for and the record lacks. Older rules may have chosen others."""
    mutated, candidate = state.change.mutated, state.change.candidate
    if not (mutated and candidate and state.requires_pins and state.opened.rules == CURRENT_RULES) or mutated.survivors:
        return []
    # The mutants of critics come first, and count towards the limit.
    room = state.settings.mutants.limit - sum(bool(item.mutant_trial) for item, _ in state.repairs.accepted)
    recorded = {trial.mutant for trial in mutated.trials}
    return [each for each in mutants_due(repo, state, candidate).mutants[: max(room, 0)] if each not in recorded]


def _repeat_mutants(
    repo: Repository,
    state: TicketState,
    mutated: Mutated,
    left_out: list[Mutant],
    commit: str,
    environment: Environment,
) -> Iterator[str]:
    """Make each mutant again from its edit. A survivor gets the whole suite, so the probe is not taken on trust."""
    assert state.change.proved
    green = max(state.change.proved.runs["green"], key=lambda run: run.seconds)
    implied = (MutantTrial(mutant=mutant, outcome="rejected", runs=()) for mutant in left_out)
    trials = []
    for trial in (each for each in (*mutated.trials, *implied) if each.outcome != "untried"):
        mutant = trial.mutant
        tree = None if repo.read(commit, mutant.path) is None else apply(repo, commit, [mutant])
        if tree is None or any(run.tree != tree for run in trial.runs):
            yield f"The mutant of {mutant.path}:{mutant.line} was run on a tree that does not come from the change"
            continue
        files = trial.runs[-1].files if trial.runs and trial.outcome == "rejected" else None
        like = green.model_copy(update={"tree": tree, "files": files})
        wrong = repo.candidate(tree, state.opened.base)
        run = _repeat_suite(repo, like, wrong, environment, state.opened.rules, deadline(green.seconds))
        trials.append(trial.model_copy(update={"runs": (run,)}))
    controls = tuple(_repeat_suite(repo, run, commit, environment, state.opened.rules) for run in mutated.controls)
    again = Mutated(tree=mutated.tree, trials=tuple(trials), controls=controls)
    for trial, outcome in zip(trials, mutant_outcomes(again, state, OnDisk(repo)), strict=True):
        if outcome != trial.outcome:
            verb = "reject" if outcome == "rejected" else "accept"
            note = ", which the record leaves out" if trial.mutant in left_out else ""
            yield f"Run again, the tests {verb} the mutant of {trial.mutant.path}:{trial.mutant.line}{note}"


def _repeat_stage(
    repo: Repository, state: TicketState, staged: Staged, commit: str, environment: Environment
) -> Staged:
    order = StageOrder(
        commit=commit,
        tree=staged.run.tree,
        environment=environment,
        command=staged.run.command,
        timeout_s=environment.tests.timeout_s,
    )
    run = run_stage(repo, order)
    report = repo.state.blobs.get(run.report) if run.report else None
    return Staged(stage=staged.stage, run=run, values=values_read(state.gate, staged.stage, report))


@contextmanager
def _scratch_repository(repo: Repository) -> Iterator[Repository]:
    scratch = Path(tempfile.mkdtemp(prefix="scarsd-rerun-", dir=repo.common))
    try:
        yield _ScratchRepository(repo.root, repo.common, scratch)
    finally:
        remove(scratch)


def _differences(recorded: Proved, again: Proved) -> Iterator[str]:
    """Yield the differences that the gate depends on. A flaky test or a new timing is not one."""
    for name, square in again.runs.items():
        pairs = zip(recorded.runs[name], square, strict=True)
        if problem := next((new.problem for old, new in pairs if new.problem and not old.problem), None):
            yield f"Run again, the {name} square {problem}"
    if lost := sorted({*recorded.proof.witnesses} - {*again.proof.witnesses}):
        yield f"Run again, these no longer fail without the fix and pass with it: {listed(lost)}"


def _changed_truths(then: GateStatus, now: GateStatus) -> Iterator[str]:
    for condition in then.conditions:
        if then.truth(condition) is not (truth := now.truth(condition)):
            why = f": {now.why(condition)}" if truth is not Truth.TRUE and now.why(condition) else ""
            yield f"Run again, {condition} is {truth}, and was recorded as {then.truth(condition)}{why}"
