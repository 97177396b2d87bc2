"""Prints the gate as a tree of requirements, with the evidence and the policy under each comparison."""

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.screen import hang, plain
from scarsd.gate.conditions import Judgement, Predicate
from scarsd.gate.evidence import Evidence, Insufficient, Integrity, ObservedAbsent, Policy, Present, spelled
from scarsd.gate.expressions import group_word, spell
from scarsd.gate.truth import Truth
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.summary import waivers_of
from scarsd.views.text import clock, one_line

MARKS = {Truth.TRUE: ("✓", "green"), Truth.FALSE: ("✗", "red"), Truth.UNKNOWN: ("?", "yellow")}


def print_gate(console: Console, state: TicketState) -> None:
    gate_status = GateStatus(state)
    subject = f"tree {state.change.candidate.tree[:12]}" if state.change.candidate else "the tree to come"
    hang(console, "", f"Each of these must be true of {subject}, or waived.")
    for name in gate_status.conditions:
        console.print()
        print_requirement(console, state, gate_status, name)


def print_requirement(console: Console, state: TicketState, gate_status: GateStatus, name: str) -> None:
    condition, judgement = gate_status.conditions[name], gate_status.judgements[name]
    notes = [f"{judgement.truth}", f"{gate_status.progress[name]}"]
    if stage := state.gate.stages.get(name):
        notes += [f"runs `{one_line(stage.run)}`" + (f" after {', '.join(stage.after)}" if stage.after else "")]
    if not condition.waivable:
        notes.append("cannot be waived")
    title = Text.assemble(plain(name, "bold"), plain(f"  {', '.join(notes)}", "dim"))
    hang(console, Text.assemble(MARKS[judgement.truth], " "), title)
    for waiver in waivers_of(state.change, gate_status):
        if waiver.condition == name:
            hang(console, plain("│  ", "dim"), f"Waived by {waiver.by}: {waiver.because}", "yellow")
    _branch(console, state, judgement, "", is_last=True, known_as=name)


def _branch(
    console: Console, state: TicketState, node: Judgement, stem: str, *, is_last: bool, known_as: str = ""
) -> None:
    requirement = node.requirement
    label = spell(requirement) if isinstance(requirement, Predicate) else group_word(requirement)
    name = f"{requirement.name}: " if requirement.name not in ("", known_as) else ""
    lead = Text.assemble((stem + ("└─ " if is_last else "├─ "), "dim"), MARKS[node.truth], " ")
    hang(console, lead, Text.assemble(plain(name, "bold"), plain(label)))
    stem += "   " if is_last else "│  "
    for index, member in enumerate(node.members, 1):
        _branch(console, state, member, stem, is_last=index == len(node.members))
    if isinstance(requirement, Predicate):
        margin, (heading, text) = plain(f"{stem}  ", "dim"), _resolution(state, node)
        hang(console, plain(f"{heading:<16}", "dim"), text, label=margin)
        hang(console, plain(f"{'accepts':<16}", "dim"), _policy(requirement.policy), "dim", margin)


def _resolution(state: TicketState, leaf: Judgement) -> tuple[str, str]:
    match leaf.resolution:
        case Present(evidence):
            return "present", _evidence(state, evidence)
        case ObservedAbsent(evidence):
            return "observed absent", _evidence(state, evidence)
        case Insufficient(evidence, objection):
            return "insufficient", f"{_evidence(state, evidence)}; {objection}"
    return "missing", "no evidence"


def _evidence(state: TicketState, evidence: Evidence) -> str:
    facts = [evidence.arrival, evidence.integrity.name.lower()]
    if evidence.subject:
        facts.append("this tree" if evidence.subject == state.change.tree else f"tree {evidence.subject[:12]}")
    if evidence.at != state.now:
        facts.append(f"{clock(state.now - evidence.at)} old")
    return f"{spelled(evidence.value)} ({', '.join(facts)})"


def _policy(policy: Policy) -> str:
    either = "submitted" if policy.integrity is Integrity.SIGNED else "acquired or submitted"  # scarsd signs nothing.
    arrival = either if policy.submitted else "acquired"
    integrity = [] if policy.integrity is Integrity.ASSERTED else [policy.integrity.name.lower()]
    age = [] if policy.max_age_s is None else [f"at most {clock(policy.max_age_s)} old"]
    return ", ".join([arrival, *integrity, "any tree" if policy.any_subject else "this tree", *age])
