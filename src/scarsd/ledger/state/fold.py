"""Builds a ticket's state by routing each entry to the part that it changes. The same entries give the same state."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from scarsd.ledger.entries import (
    Assigned,
    Attested,
    BaselineRan,
    CaughtUp,
    Closed,
    Declared,
    Declined,
    Delivered,
    DeliveryPrepared,
    Entry,
    Failed,
    HandedOff,
    Inherited,
    Opened,
    Passed,
    Proposed,
    Proved,
    Rejected,
    Reopened,
    ReprosAdded,
    Responded,
    Resumed,
    Revoked,
    Staged,
    Stopped,
    Waived,
)
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.entries.statements import Objected, SignedOff, Submitted
from scarsd.ledger.state import transitions
from scarsd.ledger.state.change import ChangeState, CurrentTree
from scarsd.ledger.state.run import RunState
from scarsd.ledger.state.ticket import TicketState


def fold(entries: Sequence[Entry]) -> TicketState:
    first = entries[0]
    if not isinstance(first.body, Opened):
        raise ValueError(f"the record of {first.ticket} does not begin by opening it")
    state = opened_state(first.body, first.at)
    for entry in entries[1:]:
        state = _apply(state, entry)
    return state


def replay(entries: Sequence[Entry]) -> Iterator[tuple[TicketState, Entry]]:
    """Yield each entry after the first, with the state just before it. The next step changes that state in place."""
    state = fold(entries[:1])
    for entry in entries[1:]:
        yield state, entry
        state = _apply(state, entry)


def opened_state(opened: Opened, at: float) -> TicketState:
    """The state of a ticket that has only just been opened."""
    change = ChangeState(CurrentTree(opened.checked_candidate))
    return TicketState(opened, opened_at=at, now=at, run=RunState(opened.config, at), change=change)


def _start_afresh(earlier: TicketState, opened: Opened, at: float) -> TicketState:
    state = opened_state(opened, at)
    state.history = earlier.history
    state.run = earlier.run.afresh(opened.config, at)
    state.services = earlier.services.afresh()
    return state


def _apply(state: TicketState, entry: Entry) -> TicketState:
    if isinstance(entry.body, Exchange):
        state.services.note(entry.body, entry.at)
        return state
    # The clock stops at the decision to deliver, so that evidence cannot expire while the delivery is recorded.
    if not isinstance(entry.body, DeliveryPrepared | Delivered | Passed | Attested):
        state.now = entry.at
    match body := entry.body:
        case Opened():
            return _start_afresh(state, body, entry.at)
        case Resumed():
            transitions.resume(state, body.config)
        case Stopped():
            state.run.stop = body

        case Assigned():
            transitions.assign(state, body, entry.at)
        case Proposed() | Responded() | Declined() | Failed():
            transitions.end_worker(state, body, entry.at)
        case HandedOff():
            state.history.workers[body.worker].successor = body.successor
        case Attested():
            state.history.workers[body.worker].attestation = body.quality

        case Declared():
            transitions.approve_plan(state, entry.actor, body)
        case Revoked():
            transitions.revoke(state)
        case Rejected():
            transitions.reject(state, body.because)
        case Waived():
            transitions.waive(state, entry.actor, body)
        case SignedOff() | Objected():
            transitions.sign_off_or_object(state, body)

        case BaselineRan():
            state.change.baseline = body.run
        case ReprosAdded():
            transitions.add_repros(state, body.candidate)
        case Proved():
            state.change.record_proof(body)
        case Staged():
            state.change.stage_runs[body.run.tree, body.stage] = body
        case Submitted():
            state.history.submissions.append((entry.at, body))
        case Inherited():
            state.history.inherit(body.reviews)

        case DeliveryPrepared():
            state.delivery.prepare(body)
            state.services.authored |= state.delivery.own_commits
        case Delivered():
            state.delivery.deliver(body)
            state.services.service_error = None
        case Passed() | Closed():
            state.delivery.end = body
        case Reopened():
            transitions.reopen(state, body)
        case CaughtUp():
            transitions.continue_from(state, body.branch_base)
        case _:
            assert_never(body)
    return state
