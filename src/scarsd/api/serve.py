"""Runs the daemon, which drives every ticket that has work to do."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, StopRequests, ignore
from scarsd.contracts.text import counted, storable
from scarsd.execution.choice import open_executor
from scarsd.execution.concurrency import beside, no_stop_requests
from scarsd.execution.environment import withhold_tokens
from scarsd.execution.local import suite_slots
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.daemon.labels import LabelOptions
from scarsd.orchestrator.daemon.limits import SpendCap
from scarsd.orchestrator.daemon.poller import ServicePoller
from scarsd.orchestrator.daemon.serve import Daemon, sole_daemon
from scarsd.settings.files import load
from scarsd.trackers.connections import Connections
from scarsd.views.narration import narrate
from scarsd.views.outcome import situation
from scarsd.views.summary import summarize
from scarsd.views.text import dollars, one_line, spend
from scarsd.workspace.git.repository import Repository


async def serve(
    folder: Path,
    *,
    jobs: int,
    max_usd: float | None = None,
    label: str | None = None,
    pull: bool = False,
    base: str | None = None,
    notify: Notify = ignore,
    stop_requests: StopRequests = no_stop_requests,
) -> None:
    """Serve until asked to stop. `notify` gets the lines of the log. `pull` and `base` are for labelled tickets."""
    if max_usd is not None and not 0 < max_usd < math.inf:
        raise SetupError(f"--max-usd is {max_usd:g}. Give an amount above 0, or leave it out for no cap.")
    if label is None and (pull or base is not None):
        raise SetupError("--pr and --base are for labelled tickets. Add --label NAME, or give them to `run`.")
    if label is not None and not label.strip():
        raise SetupError("--label is empty. Give the name of a label, as in --label scarsd.")
    repo = Repository.discover(folder)
    settings = load(repo).settings
    withhold_tokens(settings)  # The first worker may start hours later, when the settings no longer name them.
    with closing(Ledger(repo.state.ledger)) as ledger, closing(Connections()) as connections, sole_daemon(repo):
        labels = LabelOptions(storable(label.strip()), pull, base, settings) if label else None
        if labels:
            labels.check(repo, connections)
        poller = ServicePoller(
            repo, ledger, connections, labels, notify, lambda ticket, body: notify(f"{ticket} {narrate(body)}")
        )
        if max_usd is None:
            repo.state.spend_log.unlink(missing_ok=True)
        spend_cap = None if max_usd is None else SpendCap(max_usd, repo.state.spend_log)
        log = _Log(repo, notify)
        log.on_serving(jobs, settings.fleet.place, labels, spend_cap)
        async with open_executor(repo, settings.fleet, notify=notify) as executor, beside(poller.run):
            await Daemon(repo, ledger, log, jobs, spend_cap, settings.fleet).serve(executor, stop_requests)
        repo.state.spend_log.unlink(missing_ok=True)
        notify("Stopped. Any critic at work finishes by itself, and the next daemon or run collects its verdict.")


@dataclass(frozen=True)
class _Log:
    """Puts what the daemon does into lines."""

    repo: Repository
    notify: Notify

    def on_serving(self, jobs: int, fleet: str | None, labels: LabelOptions | None, cap: SpendCap | None) -> None:
        limits = f"{counted(jobs, 'worker')} and {suite_slots()} test runs at a time"
        if fleet:
            limits = f"{counted(jobs, 'worker')} at a time, on the nodes of {fleet}"
        self.notify(f"Serving {self.repo.root}: {limits}{f', and {dollars(cap.cap)} in all' if cap else ''}.")
        if labels:
            project, result = labels.settings.tracker.project, "a pull request" if labels.pull else "a branch here"
            self.notify(f"Each ticket of {project} that a maintainer labels {labels.label} becomes {result}.")
        if cap and cap.spent:
            self.notify(
                f"The last daemon did not stop cleanly, so the {dollars(cap.spent)} that it spent still counts."
            )

    def on_started(self, ticket: TicketState) -> None:
        self.notify(f"{ticket.ticket.id} running: {ticket.ticket.title}")

    def on_halted(self, ticket: TicketState) -> None:
        summary = summarize(self.repo, ticket)
        self.notify(
            f"{summary.ticket} {summary.status}: {one_line(situation(summary, ticket))} ({spend(summary.spent)})"
        )

    def on_error(self, text: str) -> None:
        self.notify(text)
