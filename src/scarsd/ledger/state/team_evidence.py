"""Turns the ledger into evidence for a team's own conditions, and explains why one does not hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scarsd.contracts.text import counted
from scarsd.gate.conditions import Judgement, Not, Predicate
from scarsd.gate.evidence import Evidence, Insufficient, Integrity, ObservedAbsent, Present, spelled
from scarsd.gate.expressions import TEAM, spell
from scarsd.gate.team import OWN_FACTS, SCARSD, sign_off_key, source_and_path, stage_key
from scarsd.gate.truth import Truth
from scarsd.gate.values import value_of
from scarsd.ledger.entries import Staged
from scarsd.ledger.entries.statements import Signature, SignedOff, Statement
from scarsd.ledger.state.ticket import TicketState


def team_evidence(state: TicketState, tree: str, builtin: Sequence[Evidence]) -> Iterator[Evidence]:
    """Yield what scarsd observed before what it was told, because the first evidence that suffices decides."""
    # Before the fix has run, the change is not whole, and its size means nothing.
    if state.change.proved and state.change.proved.proof.extent == "whole":
        for name, key in OWN_FACTS.items():
            yield from (replace(each, key=f"{TEAM}{SCARSD}.{name}", detail="") for each in builtin if each.key == key)
    for name in state.gate.stages:
        if staged := state.change.staged(name):
            yield from _stage_evidence(staged, state.now)
    # A result sticks to its tree, as a rejection does. Of those for other trees, the newest is the nearest.
    here = [each for each in state.history.submissions if each[1].tree == tree]
    elsewhere = [each for each in reversed(state.history.submissions) if each[1].tree != tree]
    for at, submitted in (*here, *elsewhere):
        for key, literal in submitted.values.items():
            if (value := value_of(literal)) is not None:
                source, integrity = f"submitted by {submitted.person}", _integrity(state, submitted)
                yield Evidence(TEAM + key, value, submitted.tree, at, "submitted", integrity, detail=source)
    for answer in state.sign_offs:
        approves = isinstance(answer, SignedOff)
        yield Evidence(sign_off_key(answer.person), approves, tree, state.now, "submitted", _integrity(state, answer))


def _integrity(state: TicketState, statement: Statement) -> Integrity:
    """A signature counts only under the allowed signers that it was checked against."""
    is_signed = isinstance(statement.identity, Signature) and statement.identity.signers == state.gate.signers
    return Integrity.SIGNED if is_signed else Integrity.ASSERTED


def _stage_evidence(staged: Staged, now: float) -> Iterator[Evidence]:
    run = staged.run
    passed = run.exit_code == 0 and not run.problem
    detail = "" if passed else f"`{run.command}` {run.problem or f'exited with status {run.exit_code}'}"
    yield Evidence(stage_key(staged.stage), passed, run.tree, now, complete=not run.problem, detail=detail)
    for path, literal in (staged.values or {}).items():
        if (value := value_of(literal)) is not None:
            # A scanner that failed may have found nothing because it looked at nothing.
            complete = passed or type(value) is not int or value != 0
            yield Evidence(f"{TEAM}{staged.stage}.{path}", value, run.tree, now, complete=complete)


def shortfall(state: TicketState, obstacle: Judgement) -> str:
    """Why one part of a team's condition is not true."""
    requirement = obstacle.requirement
    if isinstance(requirement, Not) and obstacle.truth is Truth.FALSE:
        return f"{requirement.member.name or spell(requirement.member)} holds, and must not"
    if not isinstance(requirement, Predicate):
        return ". ".join(shortfall(state, each) for member in obstacle.members for each in member.obstacles())
    key = requirement.key.removeprefix(TEAM)
    match obstacle.resolution:
        case Present(evidence) | ObservedAbsent(evidence):
            source = f" ({evidence.detail})" if evidence.detail else ""
            wanted = f"{requirement.comparator} {spelled(requirement.expected)}".removeprefix("== ")
            return f"{key} is {spelled(evidence.value)}{source}, and must be {wanted}"
        case Insufficient(_, objection):
            return f"The evidence for {key} does not count: {objection}"
    source, path = source_and_path(requirement)
    if requirement.policy.submitted:
        return f"No evidence has been submitted for {key}"
    if not (staged := state.change.staged(source)):
        return f"scarsd has not observed {key}"
    if staged.values is None:
        return f"The stage {source} wrote {'what is not JSON' if staged.run.report else 'nothing'} to {{json}}"
    return f"The JSON of the stage {source} has no number, boolean or short text at {path}"


def sign_off_tally(state: TicketState, judgement: Judgement) -> str:
    truths = dict(zip(state.gate.people, (member.truth for member in judgement.members), strict=True))
    labels = {Truth.FALSE: "Objected", Truth.UNKNOWN: "Yet to answer"}
    groups = {label: [person for person in truths if truths[person] is truth] for truth, label in labels.items()}
    tally = f"{[*truths.values()].count(Truth.TRUE)} of {counted(state.gate.quorum, 'sign-off')}"
    return ". ".join([tally, *(f"{label}: {', '.join(people)}" for label, people in groups.items() if people)])
