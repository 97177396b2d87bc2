"""Renders a ticket as Markdown. Text that a branch or a model can influence goes in code spans, where it is inert."""

import re

from scarsd.contracts.mutants import STILL_PASS
from scarsd.gate.truth import Truth
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.assertions import ASSERTIONS_HEADING, as_diff
from scarsd.views.cautions import CAUTIONS_HEADING
from scarsd.views.mutants import MutantsReport, mutants_report
from scarsd.views.outcome import current_reviews, in_words, titled_notes
from scarsd.views.squares import HEADINGS, square_rows
from scarsd.views.summary import Summary
from scarsd.views.tested import TESTED_HEADING
from scarsd.views.text import one_line

_LISTED = 20
_RESULTS = {Truth.TRUE: "✅", Truth.FALSE: "❌", Truth.UNKNOWN: "❔"}


def as_markdown(summary: Summary, state: TicketState) -> str:
    gate_status = GateStatus(state)
    blocks = [f"## scarsd: {summary.status}", _code(summary.title)]
    blocks += [f"**Waived** `{each.condition}`, by {_code(each.by)}: {_code(each.because)}" for each in summary.waived]
    if summary.cautions:
        blocks.append(_list(CAUTIONS_HEADING, summary.cautions))
    rows = []
    for name, truth in summary.conditions.items():
        why = gate_status.why(name)
        rows.append((_RESULTS[truth], f"`{name}`", _code(why) if why else in_words(gate_status, name)))
    blocks.append(_table(("", "Condition", ""), rows))
    if state.change.proved:
        blocks.append(_table(HEADINGS, square_rows(state.change.proved.proof)))
    if mutants := mutants_report(state.change):
        blocks.append(_mutants(mutants))
    if summary.assertions:
        blocks += [f"**{ASSERTIONS_HEADING}**", _diff(as_diff(summary.assertions, _LISTED))]
    lists = [("Tests that fail without the change and pass with it", summary.witnesses)]
    lists.append((TESTED_HEADING, tuple(each.in_words for each in summary.tested_with)))
    lists += titled_notes(summary)
    for review in current_reviews(state):
        found = tuple(f"{each.severity} in {each.path}: {each.problem}" for each in review.verdict.findings)
        lists.append((f"Found by {_code(review.model)}, whose verdict is {review.verdict.verdict}", found))
    if state.is_check:
        lists.append(("Next", tuple(f"{each.command} # {each.does}" for each in summary.next)))
    blocks += [_list(title, items) for title, items in lists if items]
    return "\n\n".join(blocks)


def _mutants(mutants: MutantsReport) -> str:
    rows = [
        f"- {_code(f'{each.path}:{each.line}')}: {STILL_PASS} {_code(each.code)} {each.how}".rstrip()
        for each in mutants.survivors
    ]
    return "\n".join([f"**{mutants.heading}**", "", *rows, *(f"- {_code(each)}" for each in mutants.remarks)]).rstrip()


def _code(text: str) -> str:
    line = one_line(text, 1000)
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}"


def _diff(lines: list[str]) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}diff\n{text}\n{fence}"


def _table(headings: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> str:
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (headings, ("---",) * 3, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _list(title: str, items: tuple[str, ...]) -> str:
    more = [f"- and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
    return "\n".join([f"**{title}**", "", *(f"- {_code(item)}" for item in items[:_LISTED]), *more])
