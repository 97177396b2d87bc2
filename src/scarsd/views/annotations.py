"""Renders a check as GitHub Actions' workflow commands, which a pull request shows beside its lines."""

from collections.abc import Iterator
from posixpath import normpath

from scarsd.contracts.text import printable
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.findings import finding_outcomes
from scarsd.views.summary import Summary
from scarsd.views.text import one_line

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(summary: Summary, state: TicketState) -> Iterator[str]:
    """Yield one line for each. What holds the change is an error and comes first, since GitHub shows only ten."""
    for each in summary.open:
        yield _command("error", each.condition, each.why)
    holding = {each.condition for each in summary.open}
    for finding in (outcome.finding for outcome in finding_outcomes(state) if outcome.current):
        level = "error" if finding.severity == "blocker" and "reviewed" in holding else "notice"
        yield _command(level, f"a critic's {finding.severity}", finding.problem, finding.path, finding.line)
    for old in summary.assertions:
        if old.new is None:
            level = "error" if "tests_kept" in holding else "notice"
            yield _command(level, "an assertion was lost", f"{old.test} had: {old.old}", old.path, old.line)
        else:
            yield _command("notice", "an assertion was edited", f"It was: {old.old}", old.path, old.line)
    for survivor in summary.mutants.survivors:
        level = "error" if "pinned" in holding else "warning"
        message = f"The tests also pass with this wrong version: {survivor.change}"
        yield _command(level, "no test pins this line", message, survivor.path, survivor.line)


def _command(level: str, title: str, message: str, path: str = "", line: int | None = None) -> str:
    properties = {"title": f"scarsd: {title}"}
    if path:
        properties["file"] = normpath(path)
    if path and line and line > 0:
        properties["line"] = str(line)
    written = ",".join(f"{name}={printable(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {written}::{one_line(message, 1000).translate(_IN_MESSAGE)}"
