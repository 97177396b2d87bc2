"""The daemon's dealings with trackers and forges: it sends each outbox, watches pull requests and reads the label.

It meets the rest of the daemon only in the ledger. One call is made at a time, as the services ask.
"""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import structlog
import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.settings import Service, Watch
from scarsd.ledger.entries import Body
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import next_outgoing, watched
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger
from scarsd.ledger.watch import Watcher
from scarsd.orchestrator.daemon.idle import until_news
from scarsd.orchestrator.daemon.labels import LabelOptions, LabelReader
from scarsd.orchestrator.daemon.request_limit import RequestLimit, next_look_s, next_try_s
from scarsd.orchestrator.pull_requests.post import note_service_error, send_outbox
from scarsd.orchestrator.pull_requests.watcher import PullRequestWatcher
from scarsd.trackers.connections import Connections
from scarsd.trackers.errors import Throttled
from scarsd.workspace.git.repository import Repository

log = structlog.get_logger()
_TICK_S = 0.25
_REMIND_S = 3600


@dataclass
class _Round:
    """Something that is done again and again."""

    due: float = math.inf
    failures: int = 0


@dataclass(kw_only=True)
class _Stop(_Round):
    """A live ticket."""

    journal: Journal
    listener: PullRequestWatcher
    head: str = ""
    has_outgoing: bool = False


class ServicePoller:
    def __init__(
        self,
        repo: Repository,
        ledger: Ledger,
        connections: Connections,
        order: LabelOptions | None,
        notify: Callable[[str], None],
        on_entry: Callable[[str, Body], None],
    ) -> None:
        """`notify` takes a line, and `on_entry` a ticket and an entry that was made for it."""
        self._repo, self._ledger, self._connections, self._notify, self._on_entry = (
            repo,
            ledger,
            connections,
            notify,
            on_entry,
        )
        self._order, self._reader = order, order and LabelReader(repo, ledger, connections, order, notify)
        self._labels = _Round(due=0 if order else math.inf)
        self._stops: dict[str, _Stop] = {}
        self._watcher = Watcher(ledger)  # The daemon reports unusable records.
        self._allowances: dict[int, RequestLimit] = {}
        self._held_until: dict[str | None, float] = {}
        """By a service's address: when it said to come back."""
        self._complaint = ("", 0.0)

    async def run(self) -> None:
        self._repo.state.polling.unlink(missing_ok=True)
        while True:
            try:
                if await self._do_next():
                    continue
            except (SetupError, OSError) as error:  # The ledger itself, as on a full disk.
                self._notify(explain(error))
                await trio.sleep(Watch().poll_s)
            due = min(each.due for each in (self._labels, *self._stops.values()))
            await until_news(self._ledger.path, self._watcher.mark, _TICK_S, due - time.monotonic())

    async def _do_next(self) -> bool:
        """Letters go first, since someone may be waiting for them. Then whatever is most overdue."""
        self._read_news()
        now = time.monotonic()
        due = [stop for stop in self._stops.values() if stop.due <= now and self._may_visit(stop, now)]
        stop = min(due, key=lambda stop: (not stop.has_outgoing, stop.due), default=None)
        order, labels = self._order, self._labels
        is_next = labels.due <= now and not (stop and (stop.has_outgoing or stop.due < labels.due))
        if order and is_next and self._may_ask(order.settings.tracker, order.settings.watch, now):
            await self._read_label(order)
            return True
        if stop:
            await self._visit(stop)
        return stop is not None

    def _read_news(self) -> None:
        for journal in self._watcher.poll():
            if journal.ticket not in self._watcher.journals:
                self._stops.pop(journal.ticket, None)
                continue
            if journal.ticket not in self._stops:
                listener = PullRequestWatcher(self._repo, self._connections)
                self._stops[journal.ticket] = _Stop(journal=journal, listener=listener)
            if journal.head != self._stops[journal.ticket].head:
                self._schedule(self._stops[journal.ticket], 0)

    def _schedule(self, stop: _Stop, after_s: float) -> None:
        state = stop.journal.state
        stop.head, stop.has_outgoing = stop.journal.head, next_outgoing(state) is not None
        stop.due = time.monotonic() + after_s if stop.has_outgoing or watched(state) else math.inf

    def _may_visit(self, stop: _Stop, now: float) -> bool:
        # A letter's first try is not polling. If a limit is used up, whoever waits for it should hear so.
        state = stop.journal.state
        return (stop.has_outgoing and not state.services.service_error) or self._may_ask(*_requirements(state), now)

    def _may_ask(self, service: Service, watch: Watch, now: float) -> bool:
        return self._held_until.get(service.url, 0) <= now and self._allowance(watch).is_open(now)

    def _allowance(self, watch: Watch) -> RequestLimit:
        rate = watch.requests_per_hour
        return self._allowances.setdefault(rate, RequestLimit(rate, time.monotonic()))

    async def _visit(self, stop: _Stop) -> None:
        journal, listener, sent = stop.journal, stop.listener, self._connections.requests
        (service, watch), seen = _requirements(journal.state), len(journal.links)
        try:
            journal.refresh()
            await (send_outbox(self._repo, journal, self._connections) if stop.has_outgoing else listener.look(journal))
        except Exception as error:
            after_s = self._failed(stop, error, service, watch)
            self._schedule(stop, after_s)  # First, in case not even the setback can be recorded.
            note_service_error(journal, self._words(error))
        else:
            still_s = time.time() - listener.quiet_period.since
            after_s = next_look_s(watch, still_s, listener.quiet_in if listener.awaits else None)
            stop.failures, after_s = 0, 0 if stop.has_outgoing or next_outgoing(journal.state) else after_s
        finally:
            self._charge(sent)
        self._schedule(stop, after_s)
        for link in journal.links[seen:]:
            if isinstance(link.entry.body, Exchange) or link.entry.body.kind == "reopened":
                self._on_entry(journal.ticket, link.entry.body)

    async def _read_label(self, order: LabelOptions) -> None:
        assert self._reader
        watch, sent, notice = order.settings.watch, self._connections.requests, self._repo.state.polling
        try:
            await self._reader.poll([stop.journal for stop in self._stops.values()])
        except Exception as error:
            self._labels.due = time.monotonic() + self._failed(self._labels, error, order.settings.tracker, watch)
            text = f"No ticket labelled {order.label} can be taken up. {self._words(error)}"
            if text != self._complaint[0] or time.monotonic() > self._complaint[1] + _REMIND_S:
                self._complaint = text, time.monotonic()
                self._notify(text)
                notice.write_text(text)
        else:
            if self._labels.failures:
                self._notify(f"The label {order.label} can be read again.")
                notice.unlink(missing_ok=True)
            self._labels, self._complaint = _Round(due=time.monotonic() + watch.poll_s), ("", 0.0)
        finally:
            self._charge(sent)

    def _failed(self, round: _Round, error: Exception, service: Service, watch: Watch) -> float:
        """How long to leave it."""
        round.failures += 1
        if isinstance(error, Throttled):
            self._held_until[service.url] = time.monotonic() + error.retry_after_s
        return next_try_s(watch, round.failures)

    def _words(self, error: Exception) -> str:
        if isinstance(error, SetupError | OSError):
            return explain(error)
        # A fault of scarsd's own must not cost the other tickets their night.
        log.error("crashed", traceback=traceback.format_exc())
        return f"scarsd crashed with {type(error).__name__}. The traceback is in {self._repo.state.log}."

    def _charge(self, sent_before: int) -> None:
        for allowance in self._allowances.values():
            allowance.spend(self._connections.requests - sent_before, time.monotonic())


def _requirements(state: TicketState) -> tuple[Service, Watch]:
    """The service that the ticket has to do with now, and how it is to be polled."""
    if state.delivery.end and (pull_request := state.services.current):
        return pull_request.asked.forge, pull_request.asked.watch
    return state.settings.tracker, state.settings.watch
