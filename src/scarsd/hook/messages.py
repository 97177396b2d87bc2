"""What the hook says of a check: a few lines for the agent, and one for the person."""

from scarsd.contracts.text import counted, listed, printable
from scarsd.gate.team import SIGNED_OFF
from scarsd.gate.truth import Truth
from scarsd.views.outcome import ConditionRow, TicketReport
from scarsd.views.text import one_line

_OUTPUT_LINES = 8
_FOR_A_PERSON = ("tests_kept", "checks_kept", SIGNED_OFF)
_REMEDIES = {
    "red": "Add a test that fails on the old code and passes on yours.",
    "green": "Make the code pass the new tests.",
    "no_regression": "Repair the code, and do not delete, skip or weaken a test.",
    "pinned": "Add tests that fail on those wrong versions.",
}
_WAY_OUT = (
    "If the change is not yours, or is meant to be as it is, such as a refactor that alters no behaviour, say so and "
    "finish without further edits. You will not be stopped again, and the user is told what is unproven."
)


def for_agent(report: TicketReport) -> str:
    lines = ["scarsd ran the tests with and without this turn's change, and the change is not proven."]
    for row in _unmet(report):
        if row.name not in _FOR_A_PERSON:
            lines.append(f"- {_finding(row)} {_REMEDIES.get(row.name, '')}".rstrip())
    for output in report.stage_outputs:
        lines += [f"    {line[:200]}" for line in printable(output.text).splitlines()[-_OUTPUT_LINES:]]
    return "\n".join([*lines, _WAY_OUT])


def for_person(report: TicketReport) -> str:
    summary = report.summary
    # The findings were worded for whoever wrote the change.
    findings = " ".join(map(_finding, _unmet(report))).replace("your fix", "the change")
    if summary.status == "passed":
        return f"scarsd: {_what_passed(report)}{_survivors(report)}"
    if summary.status == "waiting":
        return f"scarsd: this turn's change needs your decision. {findings} `scarsd check` shows how to settle it."
    if summary.status == "refused":
        is_harmless = summary.conditions["no_regression"] is Truth.TRUE
        return f"scarsd: this turn's change is not proven. {findings}{' No test broke.' if is_harmless else ''}"
    return f"scarsd could not finish checking this turn. {one_line(report.situation)} {findings}".rstrip()


def _what_passed(report: TicketReport) -> str:
    witnesses = report.summary.witnesses
    if "red" not in report.summary.conditions:
        return "this turn's change breaks no test. It alters no code, so none had to fail without it."
    how = "could not load" if witnesses == report.summary.notes.weak_witnesses else "failed"
    return (
        f"this turn's change is proven. {counted(len(witnesses), 'test')} {how} without it and passed with it "
        f"({one_line(listed(witnesses, 2))}), and nothing else broke."
    )


def _survivors(report: TicketReport) -> str:
    found = [f"{each.path}:{each.line} ({each.change})" for each in report.summary.mutants.survivors]
    if not found:
        return ""
    return f" The tests also pass on {counted(len(found), 'wrong version')}: {one_line(listed(found, 2), 300)}."


def _unmet(report: TicketReport) -> list[ConditionRow]:
    """List every condition that was seen not to hold, and not only the first, so that one repair can meet them all."""
    rows = {row.name: row for row in report.conditions if row.truth not in (Truth.TRUE, None)}
    if "red" in rows and rows["red"].truth is Truth.FALSE:
        rows.pop("green", None)  # With no failing test, it says the same again.
    return list(rows.values())


def _finding(row: ConditionRow) -> str:
    text = one_line(row.text, 400).removesuffix(".")
    return f"{text}." if row.name in (*_REMEDIES, *_FOR_A_PERSON) else f"{row.name}: {text}."
