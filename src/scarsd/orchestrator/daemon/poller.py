"""Makes the daemon's calls to trackers and forges: sends each outbox, watches pull requests and reads the label.

It meets the rest of the daemon only in the ledger. One call is made at a time, as the services ask.
"""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.settings import Service, Watch
from scarsd.ledger.entries import Body
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import next_outgoing, under_repair, watched
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger
from scarsd.ledger.watch import Watcher
from scarsd.orchestrator.daemon.idle import until_news
from scarsd.orchestrator.daemon.labels import LabelOptions, LabelReader
from scarsd.orchestrator.daemon.request_limit import RequestLimit, next_look_s, next_try_s
from scarsd.orchestrator.pull_requests.post import note_service_error, send_outbox
from scarsd.orchestrator.pull_requests.watcher import PullRequestWatcher
from scarsd.storage.log import log
from scarsd.trackers.connections import Connections
from scarsd.trackers.errors import Throttled
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.25
_REMIND_S = 3600


@dataclass
class _Schedule:
    """When a repeated call is next due, and how often it has failed in a row."""

    due: float = math.inf
    failures: int = 0


@dataclass(kw_only=True)
class _LiveTicket(_Schedule):
    journal: Journal
    pull_watcher: PullRequestWatcher
    head: str = ""
    has_outgoing: bool = False


class ServicePoller:
    def __init__(
        self,
        repo: Repository,
        ledger: Ledger,
        connections: Connections,
        options: LabelOptions | None,
        notify: Callable[[str], None],
        on_entry: Callable[[str, Body], None],
    ) -> None:
        self._repo, self._ledger, self._connections = repo, ledger, connections
        self._options, self._notify, self._on_entry = options, notify, on_entry
        self._reader = LabelReader(repo, ledger, connections, options, notify) if options else None
        self._labels = _Schedule(due=0 if options else math.inf)
        self._tickets: dict[str, _LiveTicket] = {}
        self._watcher = Watcher(ledger)  # The daemon reports unusable records.
        self._limits: dict[int, RequestLimit] = {}
        self._held_until: dict[str | None, float] = {}
        """By a service's address: when it said to come back."""
        self._last_warning = ("", 0.0)

    async def run(self) -> None:
        self._repo.state.polling.unlink(missing_ok=True)
        while True:
            try:
                if await self._do_next():
                    continue
            except (SetupError, OSError) as error:  # The ledger itself, as on a full disk.
                self._notify(explain(error))
                await trio.sleep(Watch().poll_s)
            due = min(each.due for each in (self._labels, *self._tickets.values()))
            await until_news(self._ledger.path, self._watcher.mark, _TICK_S, due - time.monotonic())

    async def _do_next(self) -> bool:
        """Make one call, if any is due: for an outbox first, since someone may be waiting, then the most overdue."""
        self._update_tickets()
        now = time.monotonic()
        due = [live for live in self._tickets.values() if live.due <= now and self._is_allowed(live, now)]
        live = min(due, key=lambda live: (not live.has_outgoing, live.due), default=None)
        options, labels = self._options, self._labels
        is_next = labels.due <= now and not (live and (live.has_outgoing or live.due < labels.due))
        if options and is_next and self._may_ask(options.settings.tracker, options.settings.watch, now):
            await self._read_label(options)
            return True
        if live:
            await self._serve(live)
        return live is not None

    def _update_tickets(self) -> None:
        grown, journals = self._watcher.poll(), self._watcher.journals
        for ticket in self._tickets.keys() - journals.keys():
            del self._tickets[ticket]
        for journal in (journal for journal in grown if journal.ticket in journals):
            if journal.ticket not in self._tickets:
                pull_watcher = PullRequestWatcher(self._repo, self._connections)
                self._tickets[journal.ticket] = _LiveTicket(journal=journal, pull_watcher=pull_watcher)
            if journal.head != self._tickets[journal.ticket].head:
                self._schedule(self._tickets[journal.ticket], 0)

    def _schedule(self, live: _LiveTicket, after_s: float) -> None:
        state = live.journal.state
        live.head, live.has_outgoing = live.journal.head, next_outgoing(state) is not None
        live.due = (
            time.monotonic() + after_s if live.has_outgoing or watched(state) or under_repair(state) else math.inf
        )

    def _is_allowed(self, live: _LiveTicket, now: float) -> bool:
        # The first try at sending is not polling. If a limit is used up, whoever waits should be told so.
        state = live.journal.state
        return (live.has_outgoing and not state.services.service_error) or self._may_ask(*_service_of(state), now)

    def _may_ask(self, service: Service, watch: Watch, now: float) -> bool:
        return self._held_until.get(service.url, 0) <= now and self._limit(watch).is_open(now)

    def _limit(self, watch: Watch) -> RequestLimit:
        rate = watch.requests_per_hour
        return self._limits.setdefault(rate, RequestLimit(rate, time.monotonic()))

    async def _serve(self, live: _LiveTicket) -> None:
        journal, pull_watcher, sent = live.journal, live.pull_watcher, self._connections.requests
        (service, watch), seen = _service_of(journal.state), len(journal.links)
        try:
            journal.refresh()
            if live.has_outgoing:
                await send_outbox(self._repo, journal, self._connections)
            else:
                await pull_watcher.look(journal)
        except Exception as error:
            after_s = self._back_off(live, error, service, watch)
            self._schedule(live, after_s)  # First, in case not even the error can be recorded.
            note_service_error(journal, self._describe(error))
        else:
            still_s = time.time() - pull_watcher.quiet_period.since
            after_s = next_look_s(watch, still_s, pull_watcher.quiet_in if pull_watcher.awaits else None)
            live.failures = 0
            if live.has_outgoing or next_outgoing(journal.state):
                after_s = 0
        finally:
            self._charge(sent)
        self._schedule(live, after_s)
        for link in journal.links[seen:]:
            if isinstance(link.entry.body, Exchange) or link.entry.body.kind == "reopened":
                self._on_entry(journal.ticket, link.entry.body)

    async def _read_label(self, options: LabelOptions) -> None:
        assert self._reader
        watch, sent, notice = options.settings.watch, self._connections.requests, self._repo.state.polling
        try:
            await self._reader.poll([live.journal for live in self._tickets.values()])
        except Exception as error:
            self._labels.due = time.monotonic() + self._back_off(self._labels, error, options.settings.tracker, watch)
            text = f"No ticket labelled {options.label} can be taken up. {self._describe(error)}"
            if text != self._last_warning[0] or time.monotonic() > self._last_warning[1] + _REMIND_S:
                self._last_warning = text, time.monotonic()
                self._notify(text)
                notice.write_text(text)
        else:
            if self._labels.failures:
                self._notify(f"The label {options.label} can be read again.")
                notice.unlink(missing_ok=True)
            self._labels, self._last_warning = _Schedule(due=time.monotonic() + watch.poll_s), ("", 0.0)
        finally:
            self._charge(sent)

    def _back_off(self, schedule: _Schedule, error: Exception, service: Service, watch: Watch) -> float:
        """Count a failure, and return how long to wait before the next try."""
        schedule.failures += 1
        if isinstance(error, Throttled):
            self._held_until[service.url] = time.monotonic() + error.retry_after_s
        return next_try_s(watch, schedule.failures)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, SetupError | OSError):
            return explain(error)
        # A fault of scarsd's own must not stop the other tickets.
        log("crashed", traceback=traceback.format_exc())
        return f"scarsd crashed with {type(error).__name__}. The traceback is in {self._repo.state.log}."

    def _charge(self, sent_before: int) -> None:
        for limit in self._limits.values():
            limit.spend(self._connections.requests - sent_before, time.monotonic())


def _service_of(state: TicketState) -> tuple[Service, Watch]:
    """The service that the ticket has to do with now, and how it is to be polled."""
    if pull_request := state.services.current if state.delivery.end else under_repair(state):
        return pull_request.asked.forge, pull_request.asked.watch
    return state.settings.tracker, state.settings.watch
