"""Waits for workers, and turns the last line of each one's transcript into a ledger entry."""

from collections.abc import Sequence
from typing import TypedDict

from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.record import Record
from scarsd.contracts.results import Decline, FixWritten, Plan, Retraction, TestsWritten
from scarsd.contracts.transcript import End, Usage
from scarsd.execution.concurrency import in_thread, tasks
from scarsd.execution.executor import Stoppable, WorkerExit
from scarsd.ledger.entries import Declined, Ending, Failed, Proposed, Responded
from scarsd.ledger.state.workers import Worker
from scarsd.orchestrator.steps.candidates import hand_in
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.independence import unless_dependent
from scarsd.orchestrator.steps.plans import check_citations, jobs_for
from scarsd.storage.log import log


class _CommonFields(TypedDict):
    worker: str
    transcript: str | None
    usage: Usage
    node: str | None
    program: ProgramRun | None


async def collect(context: StepContext, workers: Sequence[Worker]) -> None:
    """Wait for each worker and record its ending. One that was assigned but never started, as after a crash, starts."""

    async def one(record: Record) -> None:
        await context.executor.start(record)
        await _record_ending(context, record, await context.executor.attach(record).wait())

    async with tasks() as nursery:
        for worker in workers:
            nursery.start_soon(one, worker.record)


async def wind_down(context: StepContext) -> None:
    """Stop the workers that can be stopped. A critic goes on, and whoever drives the ticket next collects it."""
    for worker in context.state.history.running:
        handle = context.executor.attach(worker.record)
        if isinstance(handle, Stoppable):
            await handle.stop()
            await _record_ending(context, worker.record, await handle.wait())


async def _record_ending(context: StepContext, record: Record, worker_exit: WorkerExit) -> None:
    ending = await in_thread(_ending, context, record, worker_exit)
    # Against the ledger as it is now, since another critic may have ended meanwhile.
    ending = unless_dependent(context.journal.state, record, ending)
    log("worker ended", ticket=record.ticket, worker=record.id, act=ending.act.value, tokens=ending.usage.tokens)
    context.journal.record(ending, actor=f"worker {record.id}")


def _ending(context: StepContext, record: Record, worker_exit: WorkerExit) -> Ending:
    repo, state, last = context.repo, context.state, worker_exit.last
    common = _CommonFields(
        worker=record.id,
        transcript=worker_exit.transcript,
        usage=last.usage if last else Usage(),
        node=worker_exit.node,
        program=last.program if isinstance(last, End) else None,
    )
    if not isinstance(last, End):
        return Failed(**common, outcome=worker_exit.absence.outcome, reason=worker_exit.absence.reason)
    match last.result:
        case None:
            return Failed(**common, outcome=last.outcome, reason=last.reason, permanent=last.permanent)
        case Decline() | Retraction():
            if commit := repo.resolve(last.commit or ""):  # Until now no ref held it, so `git gc` may have taken it.
                repo.keep(f"candidates/{commit}", commit)
            return Declined(**common, result=last.result, commit=commit)
        case Plan():
            plan, unfounded = check_citations(repo, state, last.result)
            proof = "no_regression" if state.ticket.proof == "no_regression" else plan.proof
            jobs = jobs_for(proof, plan.files, state.settings.tests)
            return Proposed(**common, plan=plan, unfounded=unfounded, proof=proof, jobs=jobs)
        case TestsWritten() | FixWritten():
            if commit := repo.resolve(last.commit or ""):
                return Responded(**common, result=last.result, candidate=hand_in(repo, state, record, commit))
            reason = "the commit that it handed in is no longer in the repository"
            return Failed(**common, outcome="lost", reason=reason)
    return Responded(**common, result=last.result)
