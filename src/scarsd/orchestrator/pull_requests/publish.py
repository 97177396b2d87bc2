"""Does in one `scarsd run` what the daemon does for a pull request: reads feedback, repairs, and pushes."""

from collections.abc import Callable
from contextlib import closing, suppress

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify
from scarsd.execution.executor import Executor
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import next_outgoing, watched
from scarsd.ledger.switch import has_work
from scarsd.ledger.watch import until
from scarsd.orchestrator.driver import drive_or_stop
from scarsd.orchestrator.pull_requests.post import noting_service_errors, send_outbox
from scarsd.orchestrator.pull_requests.watcher import PullRequestWatcher
from scarsd.trackers.connections import Connections
from scarsd.workspace.git.repository import Repository


async def drive_and_publish(
    repo: Repository, executor: Executor, journal: Journal, interrupted: Callable[[], bool], notify: Notify
) -> None:
    """Read a pull request's feedback, drive the ticket, and send its outbox. The caller holds the ticket's lock."""
    with closing(Connections()) as connections:
        with suppress(SetupError, OSError), noting_service_errors(journal):
            await _wait_for_feedback(PullRequestWatcher(repo, connections), journal, interrupted, notify)
        while True:
            await drive_or_stop(repo, executor, journal)
            if next_outgoing(journal.state) is None or interrupted():
                return
            with suppress(SetupError, OSError), noting_service_errors(journal):
                await send_outbox(repo, journal, connections)
            if not has_work(journal.state):
                return


async def _wait_for_feedback(
    watcher: PullRequestWatcher, journal: Journal, interrupted: Callable[[], bool], notify: Notify
) -> None:
    told = None
    while (pull_request := watched(journal.state)) and not interrupted():
        await watcher.look(journal)
        if watcher.awaits is None or pull_request.pull is None:
            return
        if watcher.awaits != told:
            told = watcher.awaits
            waiting = f"Waiting for {told} on {pull_request.pull.url}, {watcher.quiet_in:,.0f} s if nothing changes."
            notify(f"{waiting} Ctrl-C leaves it for the next run.")
        with trio.move_on_after(min(watcher.quiet_in, pull_request.asked.watch.poll_s)):
            await _until_new_entry(journal, interrupted)


async def _until_new_entry(journal: Journal, interrupted: Callable[[], bool]) -> None:
    head = journal.head
    await until(journal, lambda: journal.head != head or interrupted())
