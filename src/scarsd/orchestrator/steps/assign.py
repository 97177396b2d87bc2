"""Starts the workers for a job: picks their models, writes their briefs, and sets what they may spend."""

import trio

from scarsd.contracts.record import Allowance, Record
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model, Role
from scarsd.execution.concurrency import in_thread
from scarsd.execution.executor import Capacity
from scarsd.ledger.budget import left_for
from scarsd.ledger.entries import Assigned, Body, HandedOff, Item
from scarsd.ledger.next_step import Work
from scarsd.ledger.state.run import FAILURES_ALLOWED, RunState
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.steps.briefs import brief, instructions
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.rejections import collect_other_critics, inherit_rejections
from scarsd.orchestrator.steps.repros import items_for_triage
from scarsd.orchestrator.steps.stages import faults_for_triage


async def assign(context: StepContext, work: Work) -> None:
    if work.job is Job.VERDICT:
        await collect_other_critics(context)
        if inherit_rejections(context):
            return
    items = (faults_for_triage(context) or await items_for_triage(context)) if work.job is Job.TRIAGE else ()
    wanted = min(work.workers, len(context.state.available(work.job.role)))
    async with context.executor.room(context.state, wanted) as room:
        models = _choose(context, work.job.role)[: room.workers]
        records = [
            await in_thread(_record, context, work.job, models, model, _allowance(context.state, model, room), items)
            for model in models
        ]
        assignments = [Assigned(record=record, items=items) for record in records]
        context.decide(*_handoffs(context.state.run, records), *assignments)
        with trio.CancelScope(shield=True):
            for record in records:
                await context.executor.start(record)


def _choose(context: StepContext, role: Role) -> list[Model]:
    """The pool in order of preference. A model that failed once is tried again before another takes over."""
    state = context.state
    pool = list(state.settings.pool(role))
    if role is Role.CRITIC:
        first = context.journal.ledger.reviews_asked() % len(pool)
        pool = pool[first:] + pool[:first]
    available = state.available(role)
    return sorted((model for model in pool if model in available), key=lambda model: -state.run.failures(role, model))


def _allowance(state: TicketState, model: Model, room: Capacity) -> Allowance:
    """What is left of the budget, shared among the workers that start together. No other is running."""
    budget = state.settings.budget
    tokens, usd = left_for(state, model)
    own_usd = None if usd is None else usd / room.workers
    is_share = room.usd is not None and (own_usd is None or room.usd < own_usd)
    return Allowance(
        tokens=max(1, tokens // room.workers),
        usd=room.usd if is_share else own_usd,
        steps=budget.worker_steps,
        seconds=budget.worker_s,
        command_s=budget.command_s,
        is_share=is_share,
    )


def _record(
    context: StepContext, job: Job, models: list[Model], model: Model, allowance: Allowance, items: tuple[Item, ...]
) -> Record:
    state, repo, blobs = context.state, context.repo, context.repo.state.blobs
    commit = _starting_point(state, job)
    rubric = state.opened.rubric if job is Job.VERDICT else None
    if job is Job.TRIAGE:
        rubric = blobs.put(instructions(repo, context.base, "rubrics/triage.md"))
    return Record(
        id=f"{state.ticket.id}-{len(state.history.workers) + models.index(model) + 1:02}-{job}-{context.head[:6]}",
        ticket=state.ticket.id,
        job=job,
        model=model,
        pool=tuple(each.id for each in state.settings.pool(job.role)),
        base=context.base,
        commit=commit,
        tree=repo.tree_of(commit),
        environment=state.environment,
        allowance=allowance,
        prompt=blobs.put(instructions(repo, context.base, f"workers/{job}.md")),
        brief=blobs.put(brief(repo, state, job, model, items)),
        rubric=rubric,
        pictures=tuple(each.content for each in state.ticket.pictures if each.content and model.vision),
        items=tuple(item.id for item in items),
        leftover_files=state.change.baseline.leftover_files if state.change.baseline else (),
    )


def _starting_point(state: TicketState, job: Job) -> str:
    """Return the commit to work on. A job that writes starts without the forbidden edits, unless they were waived."""
    candidate = state.change.candidate
    if job is Job.PLAN or candidate is None:
        return state.opened.base
    is_waived = state.change.waiver("red" if state.change.handed_in_by is Job.TESTS else "frozen")
    return candidate.clean if job.role is Role.TDD and not is_waived else candidate.commit


def _handoffs(run: RunState, records: list[Record]) -> list[Body]:
    """Link each model that has used up its tries to the worker that takes over from it."""
    role = records[0].job.role
    last = {worker.record.model.id: worker for worker in run.failed if worker.record.job.role is role}
    waiting = (worker for worker in last.values() if worker.successor is None)
    spent = [worker for worker in waiting if run.failures(role, worker.record.model) >= FAILURES_ALLOWED]
    successors = [record for record in records if not run.failures(role, record.model)]
    return [HandedOff(worker=old.record.id, successor=new.id) for old, new in zip(spent, successors, strict=False)]
