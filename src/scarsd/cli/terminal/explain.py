"""The gate as a tree: each requirement, and under each leaf its evidence, how that resolved, and its policy."""

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.screen import hang, plain
from scarsd.gate.conditions import Judgement, Predicate
from scarsd.gate.evidence import Evidence, Insufficient, Integrity, ObservedAbsent, Policy, Present, spelled
from scarsd.gate.expressions import group_word, spell
from scarsd.gate.truth import Truth
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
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
    notes += [] if condition.waivable else ["cannot be waived"]
    hang(
        console,
        Text.assemble(MARKS[judgement.truth], " "),
        Text.assemble(plain(name, "bold"), plain(f"  {', '.join(notes)}", "dim")),
    )
    if name in gate_status.waived and (waiver := state.change.waiver(name)):
        hang(
            console,
            plain("│  ", "dim"),
            f"Waived by {waiver[0].removeprefix('person ')}: {waiver[1].because}",
            "yellow",
        )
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
        for heading, text in ((*_resolution(state, node),), ("accepts", _policy(requirement.policy))):
            hang(
                console, plain(f"{heading:<16}", "dim"), text, "dim" * (heading == "accepts"), plain(f"{stem}  ", "dim")
            )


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
    is_current = evidence.subject == (state.change.candidate and state.change.candidate.tree)
    facts = [evidence.arrival, evidence.integrity.name.lower()]
    facts += ["this tree" if is_current else f"tree {(evidence.subject or '')[:12]}"] if evidence.subject else []
    facts += [f"{clock(state.now - evidence.at)} old"] if evidence.at != state.now else []
    return f"{spelled(evidence.value)} ({', '.join(facts)})"


def _policy(policy: Policy) -> str:
    either = "submitted" if policy.integrity is Integrity.SIGNED else "acquired or submitted"  # scarsd signs nothing.
    arrival = either if policy.submitted else "acquired"
    integrity = {Integrity.ASSERTED: [], Integrity.HASHED: ["hashed"], Integrity.SIGNED: ["signed"]}[policy.integrity]
    age = [] if policy.max_age_s is None else [f"at most {clock(policy.max_age_s)} old"]
    return ", ".join([arrival, *integrity, "any tree" if policy.any_subject else "this tree", *age])
