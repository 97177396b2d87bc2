"""What `serve` sets up around the daemon, and the lines that it prints."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.cli.terminal.screen import say
from scarsd.cli.terminal.signals import receive_signals
from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted, storable
from scarsd.execution.choice import open_executor
from scarsd.execution.concurrency import beside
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


@dataclass(frozen=True)
class Labelling:
    """The flags that are about labelled tickets."""

    label: str | None
    pull: bool
    base: str | None

    def order(self, repo: Repository, connections: Connections) -> LabelOptions | None:
        if self.label is None:
            if self.pull or self.base is not None:
                raise SetupError("--pr and --base are for labelled tickets. Add --label NAME, or give them to `run`.")
            return None
        if not self.label.strip():
            raise SetupError("--label is empty. Give the name of a label, as in --label scarsd.")
        order = LabelOptions(storable(self.label.strip()), self.pull, self.base, load(repo).settings)
        order.check(repo, connections)
        return order


def serve_tickets(labelling: Labelling, jobs: int, max_usd: float | None) -> None:
    if max_usd is not None and not 0 < max_usd < math.inf:
        raise SetupError(f"--max-usd is {max_usd:g}. Give an amount above 0, or leave it out for no cap.")
    repo = Repository.discover(Path.cwd())
    settings = load(repo).settings
    withhold_tokens(settings)  # The first worker may start hours later.
    fleet = settings.fleet
    with closing(Ledger(repo.state.ledger)) as ledger, closing(Connections()) as connections, sole_daemon(repo):
        order = labelling.order(repo, connections)
        postman = ServicePoller(
            repo, ledger, connections, order, say, lambda ticket, body: say(f"{ticket} {narrate(body)}")
        )
        if max_usd is None:
            repo.state.spend_log.unlink(missing_ok=True)
        spend_cap = None if max_usd is None else SpendCap(max_usd, repo.state.spend_log)
        limits = f"{counted(jobs, 'worker')} and {suite_slots()} test runs at a time"
        if fleet.place:
            limits = f"{counted(jobs, 'worker')} at a time, on the nodes of {fleet.place}"
        say(f"Serving {repo.root}: {limits}{f', and {dollars(spend_cap.cap)} in all' if spend_cap else ''}.")
        if order:
            tracker, ends = order.settings.tracker, "a pull request" if order.pull else "a branch here"
            say(f"Each ticket of {tracker.project} that a maintainer labels {order.label} becomes {ends}.")
        if spend_cap and spend_cap.spent:
            say(f"The last daemon did not stop cleanly, so the {dollars(spend_cap.spent)} that it spent still counts.")

        async def main() -> None:
            async with open_executor(repo, fleet, tell=say) as executor, beside(postman.run):
                await Daemon(repo, ledger, _Lines(repo), jobs, spend_cap, fleet).serve(executor, receive_signals)

        trio.run(main)
        repo.state.spend_log.unlink(missing_ok=True)
        say("Stopped. Any critic at work finishes by itself, and the next daemon or run collects its verdict.")


class _Lines:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def on_started(self, ticket: TicketState) -> None:
        say(f"{ticket.ticket.id} running: {ticket.ticket.title}")

    def on_halted(self, ticket: TicketState) -> None:
        summary = summarize(self._repo, ticket)
        say(f"{summary.ticket} {summary.status}: {one_line(situation(summary, ticket))} ({spend(summary.spent)})")

    def on_error(self, text: str) -> None:
        say(text)
