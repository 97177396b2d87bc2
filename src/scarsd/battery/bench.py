"""The battery's only contact with the orchestrator: the proof of a case, and one critic's job on it."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import structlog

from scarsd.battery.staging import Stage
from scarsd.battery.trials import Result, Trial, read_result
from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Role
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.execution.concurrency import beside, in_thread, tasks
from scarsd.execution.local import LocalExecutor, suite_slots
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
from scarsd.workspace.diff.summary import summarize_diff

__all__ = ["Bench", "beside", "open_bench", "result_so_far", "suite_slots", "tasks"]


class Bench:
    def __init__(self, zygote: Zygote) -> None:
        self._zygote = zygote

    async def vet(self, stage: Stage) -> None:
        """Refuse a case that `scarsd check --no-critic` would not pass, or whose hidden check belies its label."""
        shutil.rmtree(stage.proof.parent, ignore_errors=True)
        opened = await in_thread(_opening, stage)
        with _journal(stage, stage.proof) as journal:
            journal.record(opened)
            await drive(stage.repo, LocalExecutor(stage.repo, self._zygote), journal)
        if journal.state.delivery.end is None:
            gate_status = GateStatus(journal.state)
            faults = "; ".join(f"{name}: {gate_status.why(name)}" for name in gate_status.open)
            raise SetupError(f"it does not pass the proof, so no critic would see it ({faults}). Correct the case.")
        await in_thread(stage.check_label, journal.state.environment)
        stage.vetted.touch()

    async def hear(self, stage: Stage, trial: Trial) -> Result:
        """Start the trial's critic, or adopt the one that an earlier run left, and wait for it."""
        executor = LocalExecutor(stage.repo, self._zygote)
        with _journal(stage, stage.ledger(trial)) as journal:
            if not (journal.links and journal.state.history.running):
                _take_up(stage, journal, await in_thread(_config, stage, trial))
                await assign(StepContext.now(stage.repo, executor, journal), Work(Job.VERDICT))
            await collect(StepContext.now(stage.repo, executor, journal), journal.state.history.running)
        return _result(stage, trial, journal)


@contextmanager
def open_bench(log: Path) -> Iterator[Bench]:
    with log.open("a") as file, closing(Zygote(log, Path.cwd())) as zygote:
        structlog.configure(
            processors=[structlog.processors.TimeStamper(fmt="iso"), structlog.processors.JSONRenderer()],
            logger_factory=structlog.WriteLoggerFactory(file),
        )
        yield Bench(zygote)


def result_so_far(stage: Stage, trial: Trial) -> Result | None:
    """None if the trial has not begun, or its critic is still to be heard."""
    if not stage.ledger(trial).exists():
        return None
    with _journal(stage, stage.ledger(trial)) as journal:
        has_ended = journal.links and journal.state.history.workers and not journal.state.history.running
        return _result(stage, trial, journal) if has_ended else None


@contextmanager
def _journal(stage: Stage, path: Path) -> Iterator[Journal]:
    with closing(Ledger(path)) as ledger:
        yield Journal(ledger, stage.ticket.id)


def _opening(stage: Stage) -> Opened:
    repo, (base, commit) = stage.repo, stage.commits
    config = _config(stage, None)
    found = summarize_diff(repo, base, commit, config.settings.tests)
    return Opened(
        rules=CURRENT_RULES,
        ticket=stage.ticket,
        base=base,
        config=config,
        rubric=repo.state.blobs.put(instructions(repo, base, "rubrics/review.md")),
        checked_candidate=Candidate(commit=commit, tree=repo.tree_of(commit), diff=found, clean=commit),
    )


def _config(stage: Stage, trial: Trial | None) -> RunConfig:
    roles = [Role.CRITIC] if trial else []
    return ready_config(stage.repo, stage.commits[0], stage.settings(trial), roles, stage.path)


def _take_up(stage: Stage, journal: Journal, config: RunConfig) -> None:
    """Every trial of a case starts from the same observations, those of the case's one proof."""
    if journal.links:
        journal.record(Resumed(config=config))
        return
    with _journal(stage, stage.proof) as proof:
        observed = [link.entry.body for link in proof.links if isinstance(link.entry.body, BaselineRan | Proved)]
        journal.record(proof.state.opened.model_copy(update={"config": config}), *observed)


def _result(stage: Stage, trial: Trial, journal: Journal) -> Result:
    *_, worker = journal.state.history.workers
    return read_result(trial, stage.repo.state.worker(worker).transcript, journal.state.history.spent)
