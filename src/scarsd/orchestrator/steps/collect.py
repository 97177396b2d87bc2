"""Waiting for workers, and turning the last line of each transcript into an entry."""

from collections.abc import Sequence

import structlog

from scarsd.contracts.record import Record
from scarsd.contracts.results import Decline, FixWritten, Plan, Retraction, TestsWritten
from scarsd.contracts.transcript import End, Usage
from scarsd.execution.concurrency import in_thread, tasks
from scarsd.execution.executor import Stoppable, WorkerExit
from scarsd.ledger.entries import Declined, Ending, Failed, Proposed, Responded
from scarsd.ledger.state.workers import Worker
from scarsd.orchestrator.steps.candidates import hand_in
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.plans import checked, jobs_for

log = structlog.get_logger()


async def collect(context: StepContext, workers: Sequence[Worker]) -> None:
    """Adopt those that live, collect those that ended, and start any that an orchestrator died before starting."""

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
    ending = (await in_thread(_ending, context, record, worker_exit)).model_copy(update={"node": worker_exit.node})
    log.info("worker ended", ticket=record.ticket, worker=record.id, act=ending.act.value, tokens=ending.usage.tokens)
    context.journal.record(ending, actor=f"worker {record.id}")


def _ending(context: StepContext, record: Record, worker_exit: WorkerExit) -> Ending:
    worker, transcript, last = record.id, worker_exit.transcript, worker_exit.last
    usage = last.usage if last else Usage()
    if not isinstance(last, End):
        absence = worker_exit.absence
        return Failed(worker=worker, transcript=transcript, usage=usage, outcome=absence.outcome, reason=absence.reason)
    match last.result:
        case None:
            return Failed(
                worker=worker,
                transcript=transcript,
                usage=usage,
                outcome=last.outcome,
                reason=last.reason,
                permanent=last.permanent,
            )
        case Decline() | Retraction():
            return Declined(worker=worker, transcript=transcript, usage=usage, result=last.result, commit=last.commit)
        case Plan():
            plan, unfounded = checked(context.repo, context.state, last.result)
            proof = "no_regression" if context.state.ticket.proof == "no_regression" else plan.proof
            jobs = jobs_for(proof, plan.files, context.state.settings.tests)
            return Proposed(
                worker=worker,
                transcript=transcript,
                usage=usage,
                plan=plan,
                unfounded=unfounded,
                proof=proof,
                jobs=jobs,
            )
        case TestsWritten() | FixWritten():
            if not (commit := context.repo.resolve(last.commit or "")):
                reason = "the commit that it handed in is no longer in the repository"
                return Failed(worker=worker, transcript=transcript, usage=usage, outcome="lost", reason=reason)
            candidate = hand_in(context.repo, context.state, record, commit)
            return Responded(worker=worker, transcript=transcript, usage=usage, result=last.result, candidate=candidate)
    return Responded(worker=worker, transcript=transcript, usage=usage, result=last.result)
