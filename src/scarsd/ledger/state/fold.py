"""Builds a ticket's state by routing each entry to the part that it changes. The same entries give the same state."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import assert_never

from scarsd.ledger import entries
from scarsd.ledger.entries import Entry
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.entries.statements import Objected, SignedOff, Submitted
from scarsd.ledger.state import transitions
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.run import RunState
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Worker


def fold(chain: Sequence[Entry]) -> TicketState:
    first = chain[0]
    if not isinstance(first.body, entries.Opened):
        raise ValueError(f"the record of {first.ticket} does not begin by opening it")
    state = opened_state(first.body, first.at)
    for entry in chain[1:]:
        state = _apply(state, entry)
    return state


def replay(chain: Sequence[Entry]) -> Iterator[tuple[TicketState, Entry]]:
    """Yield each entry after the first, with the state just before it. The next step changes that state in place."""
    state = fold(chain[:1])
    for entry in chain[1:]:
        yield state, entry
        state = _apply(state, entry)


def opened_state(opened: entries.Opened, at: float) -> TicketState:
    """The state of a ticket that has only just been opened."""
    change = ChangeState(opened.checked_candidate)
    return TicketState(opened, opened_at=at, now=at, run=RunState(opened.config, at), change=change)


def _apply(state: TicketState, entry: Entry) -> TicketState:
    if isinstance(entry.body, Exchange):
        state.services.record(entry.body, entry.at)
        return state
    # The clock stops at the decision to deliver, so that evidence cannot expire while the delivery is recorded.
    if not isinstance(entry.body, entries.DeliveryPrepared | entries.Delivered | entries.Passed | entries.Attested):
        state.now = entry.at
    match body := entry.body:
        case entries.Opened():
            run, services = state.run.afresh(body.config, entry.at), state.services.afresh()
            return replace(opened_state(body, entry.at), history=state.history, run=run, services=services)
        case entries.Resumed():
            # A daemon resumes only what a daemon stopped.
            if state.delivery.reopening and not (state.run.stop and state.run.stop.awaits_daemon):
                state.delivery.reopening.was_resumed_by_a_person = True
            transitions.resume(state, body.config)
        case entries.Stopped():
            state.run.stop = body

        case entries.Assigned():
            worker = Worker(body.record, body.items, entry.at, state.run.number, state.against, state.tolerated)
            state.history.workers[body.record.id] = worker
        case entries.Proposed() | entries.Responded() | entries.Declined() | entries.Failed():
            transitions.end_worker(state, body, entry.at)
        case entries.HandedOff():
            state.history.workers[body.worker].successor = body.successor
        case entries.Attested():
            state.history.workers[body.worker].attestation = body.quality

        case entries.Declared():
            transitions.approve_plan(state, entry.actor, body)
        case entries.Revoked():
            transitions.revoke(state)
        case entries.Rejected():
            transitions.reject(state, body.because)
        case entries.Waived():
            transitions.waive(state, entry.actor, body)
        case SignedOff() | Objected():
            transitions.sign_off_or_object(state, body)

        case entries.BaselineRan():
            state.change.baseline = body.run
        case entries.ReprosAdded():
            transitions.add_repros(state, body.candidate)
        case entries.Proved():
            state.change.record_proof(body)
        case entries.Mutated():
            state.change.mutated = body
        case entries.Staged():
            state.change.stage_runs[body.run.tree, body.stage] = body
        case Submitted():
            state.history.submissions.append((entry.at, body))
        case entries.Inherited():
            state.history.inherit(body.reviews)

        case entries.DeliveryPrepared():
            state.delivery.prepare(body)
            state.services.authored |= state.delivery.own_commits
        case entries.Delivered():
            state.delivery.deliver(body)
            state.services.service_error = None
        case entries.Passed() | entries.Closed():
            state.delivery.end = body
        case entries.Reopened():
            transitions.reopen(state, body)
        case entries.CaughtUp():
            transitions.continue_from(state, body.branch_base)
        case _:
            assert_never(body)
    return state
