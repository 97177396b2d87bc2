"""Uses the orchestrator's own steps to prove a case, and to have one critic review it."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from scarsd.battery.case_repository import CaseRepository
from scarsd.battery.trials import Trial, TrialResult, read_result
from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Role
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.execution.concurrency import in_thread
from scarsd.execution.local import LocalExecutor
from scarsd.execution.zygote import Zygote
from scarsd.ledger.entries import BaselineRan, Candidate, Opened, Proved, Resumed, RunConfig
from scarsd.ledger.journal import Journal
from scarsd.ledger.next_step import Work
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.driver import drive
from scarsd.orchestrator.intake.ticket import ready_config
from scarsd.orchestrator.steps.assign import assign
from scarsd.orchestrator.steps.briefs import instructions
from scarsd.orchestrator.steps.collect import collect
from scarsd.orchestrator.steps.context import StepContext
from scarsd.storage.log import logging_to
from scarsd.workspace.diff.summary import summarize_diff


class TrialRunner:
    def __init__(self, zygote: Zygote) -> None:
        self._zygote = zygote

    async def vet(self, case_repo: CaseRepository) -> None:
        """Refuse a case that `scarsd check --no-critic` would not pass, or whose hidden check contradicts its label."""
        shutil.rmtree(case_repo.proof.parent, ignore_errors=True)
        opened = await in_thread(_opening, case_repo)
        with _journal(case_repo, case_repo.proof) as journal:
            journal.record(opened)
            await drive(case_repo.repo, LocalExecutor(case_repo.repo, self._zygote), journal)
        if journal.state.delivery.end is None:
            gate_status = GateStatus(journal.state)
            faults = "; ".join(f"{name}: {gate_status.why(name)}" for name in gate_status.open)
            raise SetupError(f"it does not pass the proof, so no critic would see it ({faults}). Correct the case.")
        await in_thread(case_repo.check_label, journal.state.environment)
        case_repo.vetted.touch()

    async def run_trial(self, case_repo: CaseRepository, trial: Trial) -> TrialResult:
        """Start the trial's critic, or adopt the one that an earlier run left, and wait for it."""
        executor = LocalExecutor(case_repo.repo, self._zygote)
        with _journal(case_repo, case_repo.ledger(trial)) as journal:
            if not (journal.links and journal.state.history.running):
                _open_or_resume(case_repo, journal, await in_thread(_config, case_repo, trial))
                await assign(StepContext.now(case_repo.repo, executor, journal), Work(Job.VERDICT))
            await collect(StepContext.now(case_repo.repo, executor, journal), journal.state.history.running)
        return _result(case_repo, trial, journal)


@contextmanager
def open_trial_runner(log: Path, user_folder: Path) -> Iterator[TrialRunner]:
    with logging_to(log), closing(Zygote(log, user_folder)) as zygote:
        yield TrialRunner(zygote)


def stored_result(case_repo: CaseRepository, trial: Trial) -> TrialResult | None:
    """Return the trial's result, or None if it has not begun or its critic has not been collected yet."""
    if not case_repo.ledger(trial).exists():
        return None
    with _journal(case_repo, case_repo.ledger(trial)) as journal:
        has_ended = journal.links and journal.state.history.workers and not journal.state.history.running
        return _result(case_repo, trial, journal) if has_ended else None


@contextmanager
def _journal(case_repo: CaseRepository, path: Path) -> Iterator[Journal]:
    with closing(Ledger(path)) as ledger:
        yield Journal(ledger, case_repo.ticket.id)


def _opening(case_repo: CaseRepository) -> Opened:
    repo, (base, commit) = case_repo.repo, case_repo.commits
    config = _config(case_repo, None)
    found = summarize_diff(repo, base, commit, config.settings.tests)
    return Opened(
        rules=CURRENT_RULES,
        ticket=case_repo.ticket,
        base=base,
        config=config,
        rubric=repo.state.blobs.put(instructions(repo, base, "rubrics/review.md")),
        checked_candidate=Candidate(commit=commit, tree=repo.tree_of(commit), diff=found, clean=commit),
    )


def _config(case_repo: CaseRepository, trial: Trial | None) -> RunConfig:
    roles = [Role.CRITIC] if trial else []
    return ready_config(case_repo.repo, case_repo.commits[0], case_repo.settings(trial), roles, case_repo.path)


def _open_or_resume(case_repo: CaseRepository, journal: Journal, config: RunConfig) -> None:
    """A new trial copies the test runs of the case's one proof, so every trial of a case starts from the same facts."""
    if journal.links:
        journal.record(Resumed(config=config))
        return
    with _journal(case_repo, case_repo.proof) as proof:
        observed = [link.entry.body for link in proof.links if isinstance(link.entry.body, BaselineRan | Proved)]
        journal.record(proof.state.opened.model_copy(update={"config": config}), *observed)


def _result(case_repo: CaseRepository, trial: Trial, journal: Journal) -> TrialResult:
    *_, worker = journal.state.history.workers
    return read_result(trial, case_repo.repo.state.worker(worker).transcript, journal.state.history.spent)
