"""Prints where a ticket stands, and what to type next."""

from collections.abc import Sequence
from itertools import islice
from textwrap import dedent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scarsd.cli.terminal.explain import MARKS
from scarsd.cli.terminal.screen import STATUS_STYLES, hang, plain
from scarsd.contracts.results import Finding
from scarsd.contracts.text import clipped, counted, listed
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Proposed
from scarsd.views.assertions import ASSERTIONS_HEADING, as_diff
from scarsd.views.cautions import CAUTIONS_HEADING
from scarsd.views.mutants import MutantsReport
from scarsd.views.next_commands import NextCommand
from scarsd.views.outcome import ConditionRow, TicketReport, is_counter_offer, titled_notes
from scarsd.views.squares import HEADINGS
from scarsd.views.summary import Summary
from scarsd.views.text import one_line, spend

_WITNESSES_SHOWN = 8
_ASSERTIONS_SHOWN = 8
_PREMISES = {"established": Truth.TRUE, "contradicted": Truth.FALSE, "unknown": Truth.UNKNOWN}


def print_outcome(console: Console, report: TicketReport) -> None:
    summary = report.summary
    hang(console, "", headline(summary))
    hang(console, "", report.situation)
    print_pull(console, "", report.pull_request)
    if report.offer:
        _plan(console, report.offer)
    if report.squares:
        _squares(console, report.squares)
        _tested_with(console, summary)
    if report.conditions:
        _conditions(console, report.conditions)
    _bullets(console, CAUTIONS_HEADING, summary.cautions, "yellow")
    for output in report.stage_outputs:
        _heading(console, f"What the stage {output.stage} printed")
        if output.shortened:
            hang(console, "  ", output.shortened, "dim")
        hang(console, "  ", output.text)
    _witnesses(console, report)
    if report.mutants:
        _mutants(console, report.mutants)
    _feedback(console, summary)
    _findings(console, report)
    _assertions(console, summary)
    _bullets(console, "Worth a look", [f"{title}: {listed(names)}" for title, names in titled_notes(summary)])
    print_reviews_going_on(console, report.reviews_going_on)
    if summary.workers:
        console.print()
        hang(console, "", f"Spent {spend(summary.spent)}, on {counted(len(summary.workers), 'worker')}.", "dim")
    if summary.next:
        _heading(console, "Next")
        print_answers(console, summary.next)
    if report.is_answer_only_recorded:
        hang(console, "  ", f"An answer is only recorded. `scarsd run {summary.ticket}` acts on it.", "dim")


def headline(summary: Summary) -> Text:
    status = (summary.status, f"bold {STATUS_STYLES[summary.status]}")
    return Text.assemble(plain(summary.ticket, "bold"), " ", status, ": ", one_line(summary.title))


def print_pull(console: Console, indent: str, lines: Sequence[tuple[str, str]]) -> None:
    for text, style in lines:
        if style:
            hang(console, indent, text, style)
        else:
            console.print(plain(indent + text), soft_wrap=True)  # An address that is wrapped cannot be clicked.


def print_reviews_going_on(console: Console, sentences: Sequence[str]) -> None:
    for sentence in sentences:
        console.print()
        hang(console, "", sentence, "yellow")


def print_answers(console: Console, answers: Sequence[NextCommand], indent: str = "  ") -> None:
    """Print commands unwrapped, with what each does as a shell comment, so that a whole line can be pasted."""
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


def _place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path


def _mark(truth: Truth) -> Text:
    return Text.assemble("  ", MARKS[truth], " ")


def _squares(console: Console, rows: Sequence[tuple[str, str, str]]) -> None:
    table = Table(*HEADINGS, box=None, padding=(0, 0, 0, 2), header_style="dim")
    for label, *cells in rows:
        table.add_row(plain(label, "dim"), *cells)
    console.print()
    console.print(table)


def _tested_with(console: Console, summary: Summary) -> None:
    for each in summary.tested_with:
        hang(console, plain("  $ ", "dim"), each.command, "dim")
        if each.interpreter:
            hang(console, "    ", f"on {each.interpreter}", "dim")


def _conditions(console: Console, rows: Sequence[ConditionRow]) -> None:
    console.print()
    width = max(len(row.name) for row in rows) + 2
    indent = " " * (width + 4)
    for row in rows:
        if row.truth is None:
            hang(console, plain(f"  · {row.name:<{width}}", "dim"), row.text, "dim")
        else:
            hang(console, _mark(row.truth) + f"{row.name:<{width}}", row.text)
        if row.waiver:
            hang(console, indent, f"Waived by {row.waiver.by}: {row.waiver.because}", "yellow")
        for each in row.sign_offs:
            hang(console, indent, f"{each.by} {each.in_words}: {each.because}".removesuffix(": "), "dim")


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
    _heading(console, "Counter-offer" if is_counter_offer(plan) else "Plan")
    hang(console, "  ", plan.summary)
    lists = {"Files": plan.files, "Failing already": plan.failing_tests, "Tests to change": plan.changed_tests}
    for label, names in lists.items():
        if names:
            hang(console, plain(f"  {label}: ", "dim"), ", ".join(names))


def _witnesses(console: Console, report: TicketReport) -> None:
    if report.witnesses:
        _heading(console, "Tests that fail without the fix and pass with it")
    elif report.claim:
        console.print()
    for test, remark in islice(report.witnesses.items(), _WITNESSES_SHOWN):
        hang(console, "  ", Text.assemble(plain(test), (remark, "dim")))
    if (more := len(report.witnesses) - _WITNESSES_SHOWN) > 0:
        hang(console, "  ", f"and {more:,} more, which --json lists", "dim")
    if report.claim:
        hang(console, "  ", report.claim, "dim")


def _mutants(console: Console, mutants: MutantsReport) -> None:
    console.print()
    hang(console, "", mutants.heading, "bold" if mutants.survivors else "")
    for each in mutants.survivors:
        place = plain(one_line(_place(each.path, each.line)), "yellow")
        hang(console, "  ", Text.assemble(place, ": ", plain(each.finding)))
    for remark in mutants.remarks:
        hang(console, "  ", remark, "dim")


def _assertions(console: Console, summary: Summary) -> None:
    if summary.assertions:
        _heading(console, ASSERTIONS_HEADING)
    for line in as_diff(summary.assertions, _ASSERTIONS_SHOWN):
        if style := {"- ": "red", "+ ": "green"}.get(line[:2]):
            hang(console, plain(f"    {line[:2]}", style), line[2:], style)
        else:
            hang(console, "  ", line)


def _feedback(console: Console, summary: Summary) -> None:
    if summary.feedback:
        _heading(console, "Feedback, and Triage's answers")
    for reply in summary.feedback:
        place = f"{_place(reply.path, reply.line)} " if reply.path else ""
        lead = f"  {reply.item:<4}"
        hang(console, lead, Text.assemble(plain(place, "dim"), one_line(reply.text, 300)))
        action = plain(reply.action or "Not answered yet", "green" if reply.action == "accept" else "yellow")
        hang(console, " " * len(lead), Text.assemble(action, plain(f": {reply.reason}" if reply.reason else "")))


def _findings(console: Console, report: TicketReport) -> None:
    if report.repaired:
        _heading(console, "Found in an earlier version, and sent for repair")
    for finding in report.repaired:
        _finding(console, finding, "dim")
    for review in report.reviews:
        if review.verdict.findings:
            _heading(console, f"What the critic found ({review.model})")
        for finding in review.verdict.findings:
            _finding(console, finding, "red" if finding.severity == "blocker" else "yellow")


def _finding(console: Console, finding: Finding, style: str) -> None:
    pillar = (f" ({finding.pillar.replace('_', ' ')})", "dim")
    hang(
        console,
        "  ",
        Text.assemble((finding.severity, style), " ", one_line(_place(finding.path, finding.line)), pillar),
    )
    hang(console, "    ", finding.problem)


def _bullets(console: Console, heading: str, items: Sequence[str], style: str = "") -> None:
    if items:
        _heading(console, heading)
    for item in items:
        hang(console, "  - ", item, style)
