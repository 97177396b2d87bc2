"""Builds what scarsd posts on a pull request and on a ticket."""

from collections.abc import Iterator, Sequence
from textwrap import dedent

from scarsd.contracts.feedback import Feedback
from scarsd.contracts.mutants import STILL_PASS
from scarsd.contracts.results import Decision
from scarsd.contracts.text import counted
from scarsd.gate.proof import Proof
from scarsd.gate.square import SquareName
from scarsd.ledger.entries import Proposed
from scarsd.ledger.next_step import Question, Reason
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.ticket import TicketState
from scarsd.trackers.posts import (
    Bullets,
    Code,
    CodeBlock,
    Heading,
    Hyperlink,
    Inline,
    Paragraph,
    Post,
    PostBlock,
    TableBlock,
)
from scarsd.views.assertions import ASSERTIONS_HEADING, as_diff
from scarsd.views.cautions import CAUTIONS_HEADING, cautions
from scarsd.views.commit_message import fixers_words
from scarsd.views.mutants import mutants_report
from scarsd.views.outcome import is_counter_offer
from scarsd.views.pull_template import Topic, filled
from scarsd.views.summary import sign_offs_of, waivers_of
from scarsd.views.tested import TESTED_HEADING, tested_with
from scarsd.workspace.git.repository import Change

_LISTED = 20
_QUOTED = 200
_SQUARES: dict[SquareName, str] = {
    "baseline": "Old tests, old code",
    "red": "New tests, old code",
    "green": "New tests, new code",
    "replay": "Old tests, new code",
}
_ANSWERS = {"accept": "Accepted", "defend": "Left as it is", "defer": "Deferred", "acknowledge": "Noted"}


def receipt_in_brief(state: TicketState, commit: str, changes: Sequence[Change], template: str = "") -> Post:
    """Build a pull request's body. What a reviewer must not miss comes first, since a long post is cut from its end."""
    ticket, gate_status = state.ticket, GateStatus(state)
    name = Hyperlink(ticket.id, ticket.source) if ticket.key else Code(ticket.id)
    files: list[Inline] = [(Code(each.path), f" +{each.added} -{each.removed}") for each in changes]
    waivers = waivers_of(state.change, gate_status)
    held = [each for each in gate_status.conditions if each not in gate_status.waived]
    parts: dict[Topic, Post] = {
        "ticket": [Paragraph(("For ticket ", name, f": {ticket.title}"))],
        "change": [*_description(state), Bullets(_shortened(files))],
        "tests": [*_proof(state.change.proved.proof), *_mutants(state.change)] if state.change.proved else [],
    }
    form, asked = filled(template, parts)
    return [
        *(() if "ticket" in asked else parts["ticket"]),
        *_section("Waived", [(Code(each.condition), ", by ", Code(each.by), f": {each.because}") for each in waivers]),
        *_section(CAUTIONS_HEADING, list(cautions(state, gate_status))),
        *(() if "change" in asked else [Heading("What changed"), *parts["change"]]),
        *form,
        *(() if "tests" in asked else [Heading("Proof"), *parts["tests"]]),
        # Not the interpreter, whose path may lead through the user's home folder.
        *_section(TESTED_HEADING, [(Code(each.command),) for each in tested_with(state)]),
        *_assertions(state.change),
        *_section("Who reviewed", list(_reviewers(state))),
        *_section("Worth a look", list(_notes(state.change))),
        Paragraph(f"Conditions met: {', '.join(held)}."),
        Paragraph(
            (
                "This is about commit ",
                Code(commit[:12]),
                " on ",
                Code(state.opened.base[:12]),
                ", and no later one. Where it was made, ",
                Code(f"scarsd verify {ticket.id}"),
                " rechecks the record.",
            )
        ),
    ]


def pull_title(state: TicketState) -> str:
    """A squash makes the title a commit's subject, so it is the fixer's where there is one."""
    words = fixers_words(state.delivery.whole_message)
    return words.subject if words else state.ticket.title


def _description(state: TicketState) -> Iterator[PostBlock]:
    if words := fixers_words(state.delivery.whole_message):
        first, *rest = words.paragraphs or [words.subject]
        yield from map(Paragraph, [f"In a model's words: {first}", *rest])
    elif state.planning.plan:
        yield Paragraph(f"The plan, in a model's words: {state.planning.plan.plan.summary}")


def status_line(state: TicketState) -> str:
    """Describe the proof in one line, for the commit's status on the forge."""
    witnesses = state.change.proved.proof.witnesses if state.change.proved else ()
    passes = sum(review.verdict.verdict == "pass" for review in state.verdicts)
    waived = GateStatus(state).waived
    proof = f"{counted(len(witnesses), 'test')} failed before and passed after" if witnesses else "No witness"
    line = f"{proof}. {counted(passes, 'critic')} passed it."
    return f"Waived: {', '.join(waived)}. {line}" if waived else line


def answers(reopening: Reopening) -> Post:
    rows = [(_author(feedback), _quoted(feedback), _answer(decision)) for feedback, decision in reopening.answers]
    lead: Inline = "Nothing was changed for these."
    if reopening.accepted and reopening.delivery:
        lead = ("What was accepted is addressed as of ", Code(reopening.delivery.commit[:12]), ".")
    return [Paragraph(lead), TableBlock(("From", "Feedback", "Triage's answer"), rows)]


def handover(state: TicketState) -> Post:
    command = Code(f"scarsd run {state.ticket.id} --feedback FILE")
    rounds, repairs = counted(state.delivery.feedback_rounds, "round"), counted(state.delivery.repairs_pushed, "repair")
    told = f"scarsd has answered {rounds} of feedback here and pushed {repairs}, and its settings allow no more. "
    return [Paragraph((told, "What is left is for a person to decide. ", command, " hands it more to do."))]


def question(state: TicketState, asked: Question) -> Post:
    gate_status, name = GateStatus(state), state.ticket.id
    if asked.reason is Reason.PLAN and state.planning.offer:
        blocks = list(_offer(state.planning.offer, asked))
    else:
        held: list[Inline] = [(Code(each), f": {why}") for each in gate_status.open if (why := gate_status.why(each))]
        blocks = [Heading("A question from scarsd"), Paragraph(asked.text), Bullets(held)]
    how = ("A reply here decides nothing. Where scarsd runs, ", Code(f"scarsd status {name}"), " lists the answers.")
    return [*blocks, Paragraph(how)]


def _offer(offer: Proposed, asked: Question) -> Iterator[PostBlock]:
    plan = offer.plan
    yield Heading("A counter-offer from scarsd" if is_counter_offer(plan) else "A plan from scarsd")
    yield Paragraph(asked.text)
    yield Paragraph(plan.summary)
    for premise in plan.premises:
        yield Paragraph(f"{premise.status.capitalize()}: {premise.claim}")
        for citation in premise.citations:
            yield Paragraph((Code(citation.path), *((" at ", Code(citation.commit[:12])) if citation.commit else ())))
            yield CodeBlock(dedent(citation.quote))
    yield from _section("It would change", [Code(path) for path in plan.files])


def _proof(proof: Proof) -> Iterator[PostBlock]:
    if proof.witnesses:
        yield Paragraph("These tests fail without the change, and pass with it:")
        remarks = dict.fromkeys(proof.weak_witnesses, " (weak: without the change it could not load, or lacked a name)")
        yield Bullets(_shortened([(Code(test), remarks.get(test, "")) for test in proof.witnesses]))
    else:
        yield Paragraph("No test was seen to fail without the change and pass with it.")
    rows = []
    for name, title in _SQUARES.items():
        if (tally := proof.squares.get(name)) and not tally.problem:
            counts = (tally.passed, tally.failed, tally.skipped, tally.broken)
            rows.append((title + ("" if tally.whole else " (some files)"), *(f"{count:,}" for count in counts)))
    yield TableBlock(("Run by scarsd", "Passed", "Failed", "Skipped", "Load errors"), rows)


def _mutants(change: ChangeState) -> Iterator[PostBlock]:
    if mutants := mutants_report(change):
        rows: list[Inline] = [
            (Code(f"{each.path}:{each.line}"), f": {STILL_PASS} ", Code(each.code), f" {each.how}".rstrip())
            for each in mutants.survivors
        ]
        yield Heading(mutants.heading) if rows else Paragraph(f"{mutants.heading}.")
        if rows or mutants.remarks:
            yield Bullets([*_shortened(rows), *mutants.remarks])


def _assertions(change: ChangeState) -> Iterator[PostBlock]:
    if change.candidate and (changes := change.candidate.diff.assertions):
        yield Heading(ASSERTIONS_HEADING)
        yield CodeBlock("\n".join(as_diff(changes, _LISTED)))


def _reviewers(state: TicketState) -> Iterator[Inline]:
    for review in state.verdicts:
        yield "The model ", Code(review.model), f": {review.verdict.verdict}"
        for finding in review.verdict.findings:
            yield f"Its {finding.severity} on ", Code(finding.path), f": {finding.problem}"
    for sign_off in sign_offs_of(state):
        yield Code(sign_off.by), f": {sign_off.in_words}"


def _notes(change: ChangeState) -> Iterator[Inline]:
    if change.proved and change.candidate:
        proof, diff = change.proved.proof, change.candidate.diff
        yield from ((Code(test), " is an old test that rejects the new code") for test in proof.changed_expectations)
        yield from ((Code(name), " is a new dependency") for name in diff.new_dependencies)
        shrunk = (path for path in diff.shrunk_tests if all(each.path != path for each in diff.assertions))
        yield from ((Code(path), " is an old test file that lost lines") for path in shrunk)
        yield from ((Code(path), " has embedded tests that changed") for path in diff.changed_doctests)
        yield from ((Code(test), " is flaky") for test in proof.flaky)


def _author(feedback: Feedback) -> Inline:
    return ("The check ", Code(feedback.author)) if feedback.kind == "check" else feedback.author


def _quoted(feedback: Feedback) -> Inline:
    text = " ".join(feedback.text.split())
    return Code(feedback.place), " ", text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"


def _answer(decision: Decision) -> Inline:
    return f"{_ANSWERS[decision.action]}: {decision.reason}"


def _section(title: str, rows: Sequence[Inline]) -> list[PostBlock]:
    return [Heading(title), Bullets(_shortened(rows))] if rows else []


def _shortened(rows: Sequence[Inline]) -> list[Inline]:
    return [*rows[:_LISTED], *([f"and {len(rows) - _LISTED:,} more"] if len(rows) > _LISTED else [])]
