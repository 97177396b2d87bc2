"""Says how a change was tested: with which command and interpreter, and what did not run."""

from collections import defaultdict

from scarsd.contracts.base import Frozen
from scarsd.contracts.suite import NotRun
from scarsd.contracts.text import listed, printable
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.diff.chores import is_lock_of_installed

TESTED_HEADING = "Tested with"
_NAMED = 20
_SAME_DEPENDENCIES = "old and new code both ran with the packages that are installed. tests.setup installs for each"


class SuiteCommand(Frozen):
    command: str
    interpreter: str | None
    """None where a script chooses it."""

    @property
    def in_words(self) -> str:
        return f"{self.command}  # on {self.interpreter}" if self.interpreter else self.command


def tested_with(state: TicketState) -> tuple[SuiteCommand, ...]:
    """List each suite's command, once the whole suite has run."""
    green = state.change.proved.runs.get("green", ()) if state.change.proved else ()
    if not (run := next((run for run in green if run.files is None), state.change.baseline)):
        return ()
    interpreters = [part.interpreter for part in run.parts] or [run.interpreter]
    return tuple(
        SuiteCommand(command=printable(tests.typed), interpreter=interpreter)
        for tests, interpreter in zip(state.environment.tests.each, interpreters, strict=False)
    )


def not_run(state: TicketState) -> list[NotRun]:
    """List what the runs of the new code left out, with one entry for each cause."""
    runs = state.change.proved.runs.get("green", ()) if state.change.proved else ()
    by_cause = defaultdict(list)
    for each in dict.fromkeys(each for run in runs for each in run.not_run):
        by_cause[each.why].append(each.what)
    if runs and state.change.candidate and not state.settings.tests.setup:
        for path in filter(is_lock_of_installed, state.change.candidate.diff.code_files):
            by_cause[_SAME_DEPENDENCIES].append(f"the change to {path}")
    return [NotRun(what=listed(names, _NAMED), why=why) for why, names in by_cause.items()]
