"""Where a ticket stands, in plain words, and what to type next."""

import time
from collections.abc import Sequence
from math import ceil
from textwrap import dedent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scarsd.cli.terminal.explain import MARKS
from scarsd.cli.terminal.screen import STATUS_STYLES, dollars, hang, one_line, plain, spend
from scarsd.contracts.results import Finding, Job, TestsWritten
from scarsd.contracts.suite import file_of
from scarsd.contracts.text import clipped, counted, listed
from scarsd.gate.team import SIGNED_OFF
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Closed, Item, Proposed, Responded
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.storage.dispatches import read_dispatch
from scarsd.storage.locks import is_held
from scarsd.views.next_commands import NextCommand
from scarsd.views.pull_request import print_pull
from scarsd.views.squares import HEADINGS, square_rows
from scarsd.views.summary import Summary, is_served, spent_so_far, summarize
from scarsd.workspace.git.repository import Repository

_WITNESSES_SHOWN = 8
_OUTPUT_LINES = 15
_PREMISES = {"established": Truth.TRUE, "contradicted": Truth.FALSE, "unknown": Truth.UNKNOWN}
NOTES = {
    "weak_witnesses": "Could not load without the fix, so never seen to fail an assertion",
    "flaky": "Flaky, so no witness",
    "changed_expectations": "Old tests that reject the new code",
    "shrunk_tests": "Old test files that lost lines",
    "changed_doctests": "Files whose embedded tests changed",
    "new_dependencies": "New dependencies",
}


def print_outcome(console: Console, repo: Repository, state: TicketState) -> None:
    summary = summarize(repo, state)
    hang(console, "", headline(summary))
    hang(console, "", situation(summary, state))
    print_pull(console, "", state)
    if state.planning.offer:
        _plan(console, state.planning.offer)
    elif state.planning.plan or state.change.candidate:
        _squares(console, state.change)
        _conditions(console, state, summary)
        _stage_output(console, repo, state.change, summary)
    _witnesses(console, state, summary)
    _feedback(console, summary)
    _findings(console, state)
    _notes(console, summary)
    if summary.status != "running":
        print_reviews_going_on(console, repo, state)
    if summary.workers:
        console.print()
        hang(console, "", f"Spent {spend(summary.spent)}, on {counted(len(summary.workers), 'worker')}.", "dim")
    if summary.next:
        _heading(console, "Next")
        print_answers(console, summary.next)
    if summary.status == "waiting" and state.is_for_daemon and not is_served(repo, state):
        hang(console, "  ", f"An answer is only recorded. `scarsd run {summary.ticket}` acts on it.", "dim")


def headline(summary: Summary) -> Text:
    status = (summary.status, f"bold {STATUS_STYLES[summary.status]}")
    return Text.assemble(plain(summary.ticket, "bold"), " ", status, ": ", one_line(summary.title))


def situation(summary: Summary, state: TicketState) -> str:
    if summary.question:
        return summary.question.text
    if summary.commit and [each.commit for each in state.delivery.deliveries[-2:-1]] == [summary.commit]:
        return f"Nothing needed to change. Branch {summary.branch} is still at {summary.commit[:12]}."
    if summary.commit:
        return f"Branch {summary.branch} is at {summary.commit[:12]}."
    if isinstance(state.delivery.end, Closed):
        return state.delivery.end.because
    if state.delivery.end:
        return "Every condition holds or is waived."
    if summary.status == "stalled":
        return "There is work left, and no `scarsd run` is doing it."
    running = [worker for worker in summary.workers if worker.outcome is None]
    at_work = [f"{worker.role} ({worker.model}{f' on {worker.node}' if worker.node else ''})" for worker in running]
    return f"At work: {', '.join(at_work)}." if at_work else "Running tests, or waiting for its turn."


def print_answers(console: Console, answers: Sequence[NextCommand], indent: str = "  ") -> None:
    """A command is never wrapped, and what it does is a shell comment, so that the whole line can be pasted."""
    width = max((len(answer.command) for answer in answers), default=0)
    beside = all(len(indent) + width + len(answer.does) + 4 <= console.width for answer in answers)
    for answer in answers:
        command, comment = plain(answer.command, "cyan"), plain(f"# {answer.does}", "dim")
        gap = " " * (width - len(answer.command) + 2)
        parts = (command, gap, comment) if beside else (comment, f"\n{indent}", command)
        console.print(Text.assemble(indent, *parts), soft_wrap=True)


def _heading(console: Console, text: str) -> None:
    console.print()
    hang(console, "", text, "bold")


def _mark(truth: Truth) -> Text:
    return Text.assemble("  ", MARKS[truth], " ")


def _squares(console: Console, change: ChangeState) -> None:
    if change.proved:
        table = Table(*HEADINGS, box=None, padding=(0, 0, 0, 2), header_style="dim")
        for label, *cells in square_rows(change.proved.proof):
            table.add_row(plain(label, "dim"), *cells)
        console.print()
        console.print(table)


def _conditions(console: Console, state: TicketState, summary: Summary) -> None:
    console.print()
    gate_status = GateStatus(state)
    waivers = {waiver.condition: waiver for waiver in summary.waived}
    width = max(map(len, gate_status.conditions)) + 2
    for name in gate_status.conditions:
        truth, why = gate_status.truth(name), gate_status.why(name)
        if truth is Truth.UNKNOWN and not why and name not in waivers:
            hang(console, plain(f"  · {name:<{width}}", "dim"), "Not known yet", "dim")
            continue
        if name == "reviewed" and truth is Truth.FALSE:
            why = "A critic rejected this tree"  # Its findings follow in full.
        hang(console, _mark(truth) + f"{name:<{width}}", why or in_words(gate_status, name))
        if waiver := waivers.get(name):
            hang(console, " " * (width + 4), f"Waived by {waiver.by}: {waiver.because}", "yellow")
        for each in summary.sign_offs if name == SIGNED_OFF else ():
            how = "SSH-signed" if each.identity == "signed" else "identity only asserted"
            said = f"{each.by} {'approved' if each.approves else 'objected'} ({how})"
            hang(console, " " * (width + 4), f"{said}: {each.because}".removesuffix(": "), "dim")
    if "reviewed" not in gate_status.conditions:
        hang(console, plain(f"  - {'reviewed':<{width}}", "yellow"), "Left out: no critic read this change", "yellow")


def _stage_output(console: Console, repo: Repository, change: ChangeState, summary: Summary) -> None:
    for staged in filter(None, (change.staged(each.condition) for each in summary.open)):
        path = repo.state.blobs.path(staged.run.output)
        if lines := path.read_text(errors="replace").strip().splitlines() if path.exists() else []:
            _heading(console, f"What the stage {staged.stage} printed")
            if len(lines) > _OUTPUT_LINES:
                hang(console, "  ", f"The last {_OUTPUT_LINES} lines of {path}", "dim")
            hang(console, "  ", "\n".join(line[:500] for line in lines[-_OUTPUT_LINES:]))


def in_words(gate_status: GateStatus, name: str) -> str:
    meaning = gate_status.conditions[name].meaning
    clause = meaning if name in gate_status.team else meaning[0].lower() + meaning[1:]
    return meaning if gate_status.truth(name) is Truth.TRUE else f"Not shown: {clause}"


def _plan(console: Console, offer: Proposed) -> None:
    plan = offer.plan
    if plan.premises:
        _heading(console, "What the ticket takes to be true")
    for premise in plan.premises:
        hang(console, _mark(_PREMISES[premise.status]), f"{premise.claim} ({premise.status})")
        for citation in premise.citations:
            place = citation.path + (f" at {citation.commit[:12]}" if citation.commit else "")
            hang(console, "    ", one_line(place), "dim")
            hang(console, "      ", clipped(dedent(citation.quote).strip(), 600))
    for citation_text in offer.unfounded:
        hang(console, _mark(Truth.UNKNOWN), f"Not borne out by git: {one_line(citation_text, 300)}")
    sound = plan.files and all(premise.status == "established" for premise in plan.premises)
    _heading(console, "Plan" if sound else "Counter-offer")
    hang(console, "  ", plan.summary)
    lists = {"Files": plan.files, "Failing already": plan.failing_tests, "Tests to change": plan.changed_tests}
    for label, names in lists.items():
        if names:
            hang(console, plain(f"  {label}: ", "dim"), ", ".join(names))


def _witnesses(console: Console, state: TicketState, summary: Summary) -> None:
    if summary.witnesses:
        _heading(console, "Tests that fail without the fix and pass with it")
        for test in summary.witnesses[:_WITNESSES_SHOWN]:
            note = " (weak)" * (test in summary.notes.weak_witnesses) + " (critic's)" * (
                file_of(test) in state.repairs.repros
            )
            hang(console, "  ", Text.assemble(plain(test), (note, "dim")))
        if (more := len(summary.witnesses) - _WITNESSES_SHOWN) > 0:
            hang(console, "  ", f"and {more:,} more, which --json lists", "dim")
    if claim := _claim(state):
        if not summary.witnesses:
            console.print()
        hang(console, "  ", claim, "dim")


def _claim(state: TicketState) -> str | None:
    """What the tests job said that it wrote, beside what scarsd counted."""
    author = state.history.workers.get(state.repairs.authors.get(Job.TESTS, ""))
    match author and author.ending:
        case Responded(result=TestsWritten(new_tests=int(claimed))) if state.change.proved:
            seen = sum(file_of(test) not in state.repairs.repros for test in state.change.proved.proof.new_tests)
            return f"The tests job claimed {counted(claimed, 'new test')}, and scarsd saw {seen:,}."
    return None


def _feedback(console: Console, summary: Summary) -> None:
    if summary.feedback:
        _heading(console, "Feedback, and Triage's answers")
    for reply in summary.feedback:
        place = f"{reply.path}{f':{reply.line}' if reply.line else ''} " if reply.path else ""
        lead = f"  {reply.item:<4}"
        hang(console, lead, Text.assemble(plain(place, "dim"), one_line(reply.text, 300)))
        action = plain(reply.action or "Not answered yet", "green" if reply.action == "accept" else "yellow")
        hang(console, " " * len(lead), Text.assemble(action, plain(f": {reply.reason}" if reply.reason else "")))


def _findings(console: Console, state: TicketState) -> None:
    if not state.change.candidate:
        return
    reviews = {review.worker: review for review in (*state.rejections(state.change.candidate.tree), *state.verdicts)}
    gate_status = [finding for review in reviews.values() for finding in review.verdict.findings]
    repaired = (item for item, _ in state.repairs.accepted if not (item.feedback or _persists(state, item)))
    if earlier := [item.finding for item in repaired if item.finding not in gate_status]:
        _heading(console, "Found in an earlier version, and sent for repair")
        for finding in earlier:
            _finding(console, finding, "dim")
    for review in reviews.values():
        if review.verdict.findings:
            _heading(console, f"What the critic found ({review.model})")
        for finding in review.verdict.findings:
            _finding(console, finding, "red" if finding.severity == "blocker" else "yellow")


def _persists(state: TicketState, item: Item) -> bool:
    return item.condition is not None and state.ruling(item.condition) is not None


def _finding(console: Console, finding: Finding, style: str) -> None:
    place = finding.path + (f":{finding.line}" if finding.line else "")
    pillar = (f" ({finding.pillar.replace('_', ' ')})", "dim")
    hang(console, "  ", Text.assemble((finding.severity, style), " ", one_line(place), pillar))
    hang(console, "    ", finding.problem)


def _notes(console: Console, summary: Summary) -> None:
    if notes := [f"{NOTES[kind]}: {listed(names)}" for kind, names in summary.notes if names]:
        _heading(console, "Worth a look")
        for note in notes:
            hang(console, "  - ", note)


def print_reviews_going_on(console: Console, repo: Repository, state: TicketState) -> None:
    for worker in state.history.running:
        record, allowance = worker.record, worker.record.allowance
        files = repo.state.worker(record.id)
        is_away = (dispatch := read_dispatch(files.dispatch)) and dispatch.sent and not dispatch.over
        if record.job is not Job.VERDICT or not (is_away or is_held(files.lock)):
            continue
        used = spent_so_far(repo, worker)
        cost = f"{max(allowance.tokens - used.tokens, 0):,} tokens"
        if allowance.usd is not None and used.usd is not None:
            cost += f" or {dollars(max(allowance.usd - used.usd, 0))}"
        left = counted(max(ceil((worker.started + allowance.seconds - time.time()) / 60), 1), "minute")
        then = "" if state.delivery.end else " The next run collects its verdict."
        console.print()
        hang(
            console,
            "",
            f"The review goes on: nothing can stop a critic. {record.model.id} can still spend {cost}, "
            f"and one call past that, within {left}.{then}",
            "yellow",
        )
