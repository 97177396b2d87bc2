"""Opens the tickets that a maintainer has labelled, for `serve --label`. The ledger ensures that each runs once."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.frontend import Notify
from scarsd.contracts.settings import Settings
from scarsd.execution.concurrency import in_abandoned_thread
from scarsd.ledger.entries import Body, Stopped
from scarsd.ledger.entries.services import PullAsked
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import GENESIS, HeadMoved, Ledger
from scarsd.ledger.switch import has_work
from scarsd.orchestrator.bases import keep_base
from scarsd.orchestrator.intake.ticket import Opener, RunRequest, resolve_base
from scarsd.orchestrator.pull_requests.planner import require_openable
from scarsd.orchestrator.pull_requests.upstream import target_tip
from scarsd.orchestrator.pull_requests.watcher import TICKET_CLOSED
from scarsd.settings.files import load
from scarsd.trackers.connections import Connections
from scarsd.trackers.errors import BadToken, NotFound, Throttled, Unavailable
from scarsd.trackers.lookup import require_no_namesake, ticket_notices
from scarsd.workspace.git.repository import Repository

# A ticket that was skipped costs requests each time that it is tried, and a stranger can file any number.
_POLLS_SKIPPED = 10
_GONE = Stopped(because="The ticket was deleted from its tracker, or moved to where the token cannot see it.")


@dataclass(frozen=True)
class LabelOptions:
    """With `pull`, `base` is a branch of the forge. Otherwise it is a revision here."""

    label: str
    pull: bool
    base: str | None
    settings: Settings

    def check(self, repo: Repository, connections: Connections) -> None:
        """Refuse what could never work. An outage is no reason not to start."""
        tracker = connections.tracker(self.settings.tracker)
        forge = connections.forge(self.settings.forge_in_use) if self.pull else None
        if forge is None:
            resolve_base(repo, self.base)
        with suppress(Unavailable):
            tracker.check_access()
            if forge:
                branch = self.settings.delivery.branch.replace("{ticket}", "check")
                forge.check_push(repo, branch, target_tip(repo, forge, self.base or forge.default_branch()))


class LabelReader:
    def __init__(
        self, repo: Repository, ledger: Ledger, connections: Connections, options: LabelOptions, notify: Notify
    ) -> None:
        self._repo, self._ledger, self._connections = repo, ledger, connections
        self._options, self._notify = options, notify
        self._tracker = connections.tracker(options.settings.tracker)
        self._skipped: dict[str, tuple[float, str]] = {}
        """Until when, and why."""
        self._known = set(ledger.every_ticket())
        self._names_checked: set[str] = set()
        self._errors_told: dict[str, str] = {}

    async def poll(self, live: Collection[Journal]) -> None:
        """Open what is newly labelled. A tracker's error is raised, and one ticket's is reported and stops no other."""
        resting = {key for key, (until, _) in self._skipped.items() if time.monotonic() < until}
        found = await in_abandoned_thread(self._tracker.labelled, self._options.label, self._known | resting)
        for journal in live:
            if self._is_ours(journal.state) and journal.ticket not in found.listed:
                await self._stop_if_closed(journal)
        for key, who in found.others.items():
            self._skip(key, f"it was labelled by {who}, who is not a maintainer.")
        for key, why in found.unread.items():
            self._skip(key, why)
        for key in self._known.intersection(found.listed) - self._names_checked:
            self._check_name(key)
        for key in found.keys:
            try:
                await self._open(key)
            except (BadToken, Throttled):
                raise
            except (SetupError, OSError) as error:
                self._skip(key, explain(error))

    def _check_name(self, key: str) -> None:
        """Report it if the name in the ledger belongs to a file's ticket, or to another project's."""
        self._names_checked.add(key)
        with suppress(SetupError):  # A broken record is reported elsewhere.
            state = Journal(self._ledger, key).state
            if not state.is_from(self._options.settings.tracker):
                source = state.ticket.source
                self._notify(f"{key} is not started: {source} has that name here. Use `scarsd run {key} --fresh`.")

    def _is_ours(self, state: TicketState) -> bool:
        """Whether the label began this run. A person who has run the ticket since was warned if it is closed."""
        return state.is_from(self._options.settings.tracker) and state.run.config.label is not None and has_work(state)

    async def _stop_if_closed(self, journal: Journal) -> None:
        try:
            stop = TICKET_CLOSED if await in_abandoned_thread(self._tracker.is_closed, journal.ticket) else None
        except NotFound:  # The token has just listed the project's tickets, so it is this one that has gone.
            stop = _GONE
        except (BadToken, Throttled):
            raise
        except SetupError as error:
            if self._errors_told.get(journal.ticket) != str(error):
                self._errors_told[journal.ticket] = str(error)
                self._notify(f"{journal.ticket}: {error}")
            return
        journal.refresh()
        if stop and self._is_ours(journal.state):
            journal.record(stop)

    async def _open(self, key: str) -> None:
        journal = Journal(self._ledger, key)
        if not journal.links:
            bodies, notices = await in_abandoned_thread(self._opening, key)
            if not bodies:
                return
            with suppress(HeadMoved):  # A person's `run` was quicker.
                journal.decide(*bodies, seen=GENESIS)
            for notice in notices:
                self._notify(notice)
        self._known.add(key)
        self._skipped.pop(key, None)

    def _opening(self, key: str) -> tuple[list[Body], list[str]]:
        repo, options = self._repo, self._options
        # The ticket is opened with the checkout's settings, and its questions would go to their tracker.
        if load(repo).settings.tracker.place != options.settings.tracker.place:
            raise SetupError("[tracker] has changed since `serve` started. Change it back, or restart `serve`.")
        require_no_namesake(repo, options.settings.tracker, key)
        if (ticket := self._tracker.ticket(key)).is_closed:
            return [], []
        service = options.settings.forge_in_use
        forge = self._connections.forge(service) if options.pull else None
        into = (options.base or forge.default_branch()) if forge else ""
        # Nobody pulls in a daemon's checkout, so a pull request starts from what the forge has now.
        base = target_tip(repo, forge, into) if forge else options.base or "HEAD"
        opened = Opener(repo, RunRequest(base=base, notify=self._notify)).open(ticket)
        opened = opened.model_copy(update={"config": opened.config.model_copy(update={"label": options.label})})
        keep_base(repo, opened)
        if forge is None:
            return [opened], ticket_notices(ticket)
        require_openable(repo, forge, opened, into, None)
        return [opened, PullAsked(forge=service, into=into, watch=options.settings.watch)], ticket_notices(ticket)

    def _skip(self, key: str, why: str) -> None:
        if why != self._skipped.get(key, (0, None))[1]:
            self._notify(f"{key} is not started: {why}")
        self._skipped[key] = time.monotonic() + _POLLS_SKIPPED * self._options.settings.watch.poll_s, why
