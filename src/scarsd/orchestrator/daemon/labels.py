"""`serve --label`: opening the tickets that a maintainer labelled. The ledger is what makes each run once."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.settings import Settings
from scarsd.execution.concurrency import in_abandoned_thread
from scarsd.ledger.entries import Body, Stopped
from scarsd.ledger.entries.services import PullAsked
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import GENESIS, HeadMoved, Ledger
from scarsd.ledger.switch import has_work
from scarsd.orchestrator.intake.ticket import Opener, RunRequest, resolve_base
from scarsd.orchestrator.pull_requests.planner import require_openable
from scarsd.orchestrator.pull_requests.upstream import target_tip
from scarsd.settings.files import load
from scarsd.trackers.connections import Connections
from scarsd.trackers.errors import BadToken, Throttled, Unavailable
from scarsd.trackers.lookup import require_no_namesake, ticket_notices
from scarsd.workspace.git.repository import Repository

# A ticket that was passed over costs requests each time that it is tried, and a stranger can file any number.
_POLLS_PASSED_OVER = 10
_CLOSED = Stopped(because="The ticket was closed on its tracker.")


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
                forge.check_push(repo, "scarsd/check", target_tip(repo, forge, self.base or forge.default_branch()))


class LabelReader:
    def __init__(
        self,
        repo: Repository,
        ledger: Ledger,
        connections: Connections,
        order: LabelOptions,
        notify: Callable[[str], None],
    ) -> None:
        self._repo, self._ledger, self._connections, self._order, self._notify = (
            repo,
            ledger,
            connections,
            order,
            notify,
        )
        self._tracker = connections.tracker(order.settings.tracker)
        self._passed_over: dict[str, tuple[float, str]] = {}
        """Until when, and why."""
        self._known = set(ledger.every_ticket())
        self._vetted: set[str] = set()

    async def poll(self, live: Collection[Journal]) -> None:
        """What is wrong with the tracker is raised. What is wrong with one ticket is said, and stops no other."""
        resting = {key for key, (until, _) in self._passed_over.items() if time.monotonic() < until}
        found = await in_abandoned_thread(self._tracker.labelled, self._order.label, self._known | resting)
        for journal in live:
            if self._is_ours(journal.state) and journal.ticket not in found.listed:
                await self._stop_if_closed(journal)
        for key, who in found.others.items():
            self._pass_over(key, f"it was labelled by {who}, who is not a maintainer.")
        for key, why in found.unread.items():
            self._pass_over(key, why)
        for key in self._known.intersection(found.listed) - self._vetted:
            self._vet(key)
        for key in found.keys:
            try:
                await self._open(key)
            except (BadToken, Throttled):
                raise
            except (SetupError, OSError) as error:
                self._pass_over(key, explain(error))

    def _vet(self, key: str) -> None:
        """A file's or another project's ticket may have the same name, and must not pass for this one in silence."""
        self._vetted.add(key)
        with suppress(SetupError):  # A broken record is reported elsewhere.
            state = Journal(self._ledger, key).state
            if not state.is_from(self._order.settings.tracker):
                source = state.ticket.source
                self._notify(f"{key} is not started: {source} has that name here. Use `scarsd run {key} --fresh`.")

    def _is_ours(self, state: TicketState) -> bool:
        """A ticket that a person has run since is theirs: they were warned if it is closed."""
        return state.is_from(self._order.settings.tracker) and state.run.config.label is not None and has_work(state)

    async def _stop_if_closed(self, journal: Journal) -> None:
        try:
            is_closed = await in_abandoned_thread(self._tracker.is_closed, journal.ticket)
        except (BadToken, Throttled):
            raise
        except SetupError as error:
            self._notify(f"{journal.ticket}: {error}")
            return
        journal.refresh()
        if is_closed and self._is_ours(journal.state):
            journal.record(_CLOSED)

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
        self._passed_over.pop(key, None)

    def _opening(self, key: str) -> tuple[list[Body], list[str]]:
        repo, order = self._repo, self._order
        # The ticket is opened with the checkout's settings, and its questions would go to their tracker.
        if load(repo).settings.tracker.place != order.settings.tracker.place:
            raise SetupError("[tracker] has changed since `serve` started. Change it back, or restart `serve`.")
        require_no_namesake(repo, order.settings.tracker, key)
        if (ticket := self._tracker.ticket(key)).is_closed:
            return [], []
        service = order.settings.forge_in_use
        forge = self._connections.forge(service) if order.pull else None
        into = (order.base or forge.default_branch()) if forge else ""
        # Nobody pulls in a daemon's checkout, so a pull request starts from what the forge has now.
        base = target_tip(repo, forge, into) if forge else order.base or "HEAD"
        opened = Opener(repo, RunRequest(base=base, notify=self._notify)).open(ticket)
        opened = opened.model_copy(update={"config": opened.config.model_copy(update={"label": order.label})})
        if forge is None:
            return [opened], ticket_notices(ticket)
        require_openable(repo, forge, opened, into, None)
        repo.keep(f"candidates/{opened.base}", opened.base)
        return [opened, PullAsked(forge=service, into=into, watch=order.settings.watch)], ticket_notices(ticket)

    def _pass_over(self, key: str, why: str) -> None:
        if why != self._passed_over.get(key, (0, None))[1]:
            self._notify(f"{key} is not started: {why}")
        self._passed_over[key] = time.monotonic() + _POLLS_PASSED_OVER * self._order.settings.watch.poll_s, why
