"""The main loop: read a ticket's state, ask the switch for its next step, do that step, and record the result."""

from contextlib import suppress
from typing import assert_never

import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.text import storable
from scarsd.execution.concurrency import beside
from scarsd.execution.executor import Executor, OutOfFunds, Unpriced
from scarsd.ledger.entries import Declared, Revoked, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.next_step import (
    AddRepros,
    Collect,
    Declare,
    Deliver,
    Prove,
    RunBaseline,
    RunStages,
    Step,
    TryMutants,
    Work,
)
from scarsd.ledger.state.workers import Refusal
from scarsd.ledger.store import HeadMoved
from scarsd.ledger.switch import ActivePromise, AwaitingDeclaration, OpenRequest, RetractedPremise, switch
from scarsd.orchestrator.bases import keep_base
from scarsd.orchestrator.steps.assign import assign
from scarsd.orchestrator.steps.collect import collect, wind_down
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.deliver import deliver
from scarsd.orchestrator.steps.mutants import try_mutants
from scarsd.orchestrator.steps.prove import prove, run_baseline
from scarsd.orchestrator.steps.repros import add_repros
from scarsd.orchestrator.steps.stages import run_stages
from scarsd.orchestrator.waiting import until_recorded
from scarsd.storage.log import log
from scarsd.workspace.git.repository import Repository


async def drive_or_stop(repo: Repository, executor: Executor, journal: Journal) -> None:
    """Drive a ticket. An error is recorded as a stop, where whoever follows the ticket or looks later will see it."""
    try:
        await drive(repo, executor, journal)
    except OutOfFunds as error:
        await halt(repo, executor, journal, Stopped(because=str(error), cause="daemon"))
    except Unpriced as error:
        await halt(repo, executor, journal, Stopped(because=str(error), cause="unequipped"))
    except (SetupError, OSError) as error:
        await halt(repo, executor, journal, Stopped(because=storable(explain(error)), cause="error"))


async def halt(repo: Repository, executor: Executor, journal: Journal, stop: Stopped) -> None:
    journal.record(stop)
    await wind_down(StepContext.now(repo, executor, journal))


async def drive(repo: Repository, executor: Executor, journal: Journal) -> None:
    """Take a ticket as far as it goes without a person. The caller holds the ticket's lock."""
    context, state = StepContext.now(repo, executor, journal), journal.state
    if not state.delivery.end:
        keep_base(repo, state.opened)  # An earlier release may have opened it, and held its base by no ref.
    is_planning = not state.delivery.end and isinstance(switch(state), OpenRequest)
    async with context.running_ahead("baseline", context.base, when=is_planning and not state.change.baseline):
        while journal.state.delivery.end is None:
            context = StepContext.now(repo, executor, journal)
            case = switch(context.state)
            with suppress(HeadMoved):
                match case:
                    case RetractedPremise(retraction):
                        _revoke(context, retraction)
                    case AwaitingDeclaration(question):
                        log("halted", ticket=journal.ticket, reason=question.reason.value)
                        break
                    case ActivePromise(step) | OpenRequest(step):
                        log("step", ticket=journal.ticket, case=case.name, step=type(step).__name__)
                        await _until_stopped(context, step)
                    case _:
                        assert_never(case)
            journal.refresh()
    await wind_down(StepContext.now(repo, executor, journal))


async def _perform(context: StepContext, step: Step) -> None:
    match step:
        case Work():
            await assign(context, step)
        case Collect():
            await collect(context, context.state.history.running)
        case Declare(offer):
            context.decide(Declared(worker=offer.worker))
        case RunBaseline():
            await run_baseline(context)
        case AddRepros():
            await add_repros(context)
        case Prove():
            await prove(context, step)
        case RunStages(candidate):
            await run_stages(context, candidate)
        case TryMutants(candidate):
            await try_mutants(context, candidate)
        case Deliver(candidate):
            deliver(context, candidate)
        case _:
            assert_never(step)


async def _until_stopped(context: StepContext, step: Step) -> None:
    """Do the step, and drop it if the ticket is stopped or closed meanwhile. Dropping a wait harms no worker."""
    journal = context.journal

    async def watch() -> None:
        await until_recorded(journal, lambda: journal.state.run.stop or journal.state.delivery.end)
        scope.cancel()

    with trio.CancelScope() as scope:
        async with beside(watch):
            await _perform(context, step)


def _revoke(context: StepContext, retraction: Refusal) -> None:
    name = f"retracted/{retraction.worker.record.id}"
    context.repo.keep(name, retraction.commit or retraction.worker.record.commit)
    context.decide(Revoked(kept=f"refs/scarsd/{name}"))
