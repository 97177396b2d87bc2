"""Polls a pull request, and reopens its ticket with the failed checks and new comments once it has gone quiet.

It also stops a repair that nobody waits for any more.
"""

import time
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import MOST_CHARACTERS, MOST_ITEMS, Feedback
from scarsd.contracts.settings import Watch
from scarsd.contracts.text import clipped, printable
from scarsd.execution.concurrency import in_abandoned_thread
from scarsd.ledger.entries import Body, Reopened, Stopped
from scarsd.ledger.entries.services import HandedOver, PullEnded, Retried
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import is_left_to_a_person, under_repair, watched
from scarsd.ledger.state.services import PullRequestState
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import HeadMoved
from scarsd.orchestrator.intake.reopen import for_pull
from scarsd.orchestrator.pull_requests.upstream import merge_pushed, target_tip
from scarsd.trackers.connections import Connections
from scarsd.trackers.protocols import Check, Forge, Pull, Remark
from scarsd.workspace.git.repository import Repository

TICKET_CLOSED = Stopped(because="The ticket was closed on its tracker.")
_COMMENT_CHARACTERS = 6_000
_MOST_CHECKS = 20
_LOG_CHARACTERS = MOST_CHARACTERS // 2


@dataclass(frozen=True)
class PullSnapshot:
    pull: Pull
    checks: tuple[Check, ...]
    remarks: tuple[Remark, ...]

    def new_failures(self, seen: Container[str]) -> dict[str, Check]:
        """Key the checks by commit and name, so that one which is run again and fails again is not new."""
        named = {f"check:{self.pull.head}:{check.name}": check for check in self.checks if check.state == "failed"}
        return {name: check for name, check in named.items() if name not in seen}

    def new_comments(self, seen: Container[str]) -> dict[str, Remark]:
        return {remark.fingerprint: remark for remark in self.remarks if remark.fingerprint not in seen}

    @property
    def is_running(self) -> bool:
        return any(check.state == "pending" for check in self.checks)


class QuietPeriod:
    """Tracks how long nothing has happened on a pull request."""

    def __init__(self) -> None:
        self._last: PullSnapshot | None = None
        self.since = 0.0

    def left(self, snapshot: PullSnapshot, pushed_at: float, watch: Watch, now: float) -> float:
        """How many seconds more it must stay as it is, to count as quiet."""
        if self._last is None:
            # A forge whose clock is ahead must not put the moment off.
            self.since = min(now, max([pushed_at, *(remark.at for remark in snapshot.remarks)]))
        elif snapshot != self._last:
            self.since = now
        self._last = snapshot
        return self.since + max(watch.quiet_s, watch.checks_s if snapshot.is_running else 0) - now


class PullRequestWatcher:
    """Keeps what it saw of one ticket's pull request from one look to the next."""

    def __init__(self, repo: Repository, connections: Connections) -> None:
        self._repo, self._connections = repo, connections
        self.quiet_period = QuietPeriod()
        self.awaits: str | None = None
        """What the last look found worth waiting for, if anything."""
        self.quiet_in = 0.0

    async def look(self, journal: Journal) -> None:
        state, head = journal.state, journal.head
        self.awaits = None
        if (pull_request := watched(state) or under_repair(state)) is None:
            return
        forge = self._connections.forge(pull_request.asked.forge)
        look = self._look_at_delivery if state.delivery.end else self._look_at_repair
        news = await in_abandoned_thread(look, state, pull_request, forge)
        # If anything was appended meanwhile, the next look starts from that.
        if news or state.services.service_error:
            with suppress(HeadMoved):
                journal.decide(*(news or [Retried()]), seen=head)
        journal.refresh()

    def _look_at_delivery(self, state: TicketState, pull_request: PullRequestState, forge: Forge) -> list[Body]:
        outcome = self._look(state, pull_request, forge)
        if isinstance(outcome, Reopened) and self._was_closed(state):
            return [outcome, TICKET_CLOSED]  # Nothing is spent, and the feedback is there for a person's `run`.
        return [outcome] if outcome else []

    def _look_at_repair(self, state: TicketState, pull_request: PullRequestState, forge: Forge) -> list[Body]:
        self.quiet_period.since = time.time()  # So that the looks do not slow down.
        if pull_request.pull and (now := forge.pull(pull_request.pull.number).state) != "open":
            return [PullEnded(state=now), Stopped(because=f"The pull request was {now} during its repair.")]
        return [TICKET_CLOSED] if self._was_closed(state) else []

    def _was_closed(self, state: TicketState) -> bool:
        """Whether the ticket has been closed on its tracker since it was started."""
        tracker, ticket = state.settings.tracker, state.ticket
        if ticket.key and state.is_from(tracker) and not ticket.is_closed:
            with suppress(SetupError):  # A started ticket goes on if its tracker is down.
                return self._connections.tracker(tracker).is_closed(ticket.key)
        return False

    def _look(
        self, state: TicketState, pull_request: PullRequestState, forge: Forge
    ) -> PullEnded | HandedOver | Reopened | None:
        assert pull_request.pull, "nothing is watched before it is written"
        watch, seen, pull = pull_request.asked.watch, state.services.triaged_ids, forge.pull(pull_request.pull.number)
        if pull.state != "open":
            return PullEnded(state=pull.state)
        if pull_request.handed_over:
            return None
        checks = sorted(forge.checks(pull), key=lambda check: (check.name, check.id))
        snapshot = PullSnapshot(pull, tuple(checks), forge.remarks(pull.number).remarks)
        self.quiet_in = self.quiet_period.left(snapshot, pull_request.pushed_at, watch, time.time())
        news = (*snapshot.new_failures(seen), *snapshot.new_comments(seen))
        if self.quiet_in > 0:
            if snapshot.is_running or news:
                self.awaits = "checks to finish" if snapshot.is_running else "quiet"
            return None
        if not news:
            return None
        remote = forge.fetch(self._repo, state.ticket.branch)
        if remote is None:
            raise SetupError(
                f"{pull.url} is open, but the forge has no branch {state.ticket.branch}, so its feedback waits. "
                "Restore the branch, or close the pull request."
            )
        if remote != pull.head:
            return None  # The forge has yet to catch up with a push, so these are the checks of another commit.
        if is_left_to_a_person(state, watch):
            return HandedOver(items=news)
        _require_nothing_private(self._repo, state, remote)
        merge_pushed(self._repo, state, remote)
        tip = target_tip(self._repo, forge, pull.base)
        return for_pull(self._repo, state, tip, _feedback(forge, snapshot, seen))


def _require_nothing_private(repo: Repository, state: TicketState, remote: str) -> None:
    """A repair goes on top of the branch, and nobody asked for a person's unpushed commits to be published."""
    name, local = state.ticket.id, repo.resolve(f"refs/heads/{state.ticket.branch}")
    if local and local != state.delivery.deliveries[-1].commit and not repo.is_ancestor(local, remote):
        raise SetupError(
            f"{state.ticket.branch} has commits here that are not on the forge, so its feedback waits. Push them, or "
            f"have them proven and pushed: scarsd run {name} --rebase --base {state.opened.base[:12]}"
        )


def _feedback(forge: Forge, snapshot: PullSnapshot, seen: Container[str]) -> list[Feedback]:
    failed = list(snapshot.new_failures(seen).items())[:_MOST_CHECKS]
    items = [
        Feedback(
            text="This check failed.",
            author=" ".join(printable(check.name).split())[:200],
            kind="check",
            context=_end_of(forge.log(snapshot.pull, check), _LOG_CHARACTERS // len(failed)),
            outside_id=name,
        )
        for name, check in failed
    ]
    items += [
        Feedback(
            text=clipped(remark.body, _COMMENT_CHARACTERS),
            author=remark.author,
            path=printable(remark.path) if remark.path else None,
            line=remark.line,
            outside_id=name,
        )
        for name, remark in snapshot.new_comments(seen).items()
    ]
    return _as_much_as_fits(items)


def _as_much_as_fits(items: Sequence[Feedback]) -> list[Feedback]:
    """The rest stay untriaged, and so come up at the next look."""
    taken, room = [], MOST_CHARACTERS
    for item in items[:MOST_ITEMS]:
        if (room := room - len(item.text) - len(item.context)) < 0:
            break
        taken.append(item)
    return taken


def _end_of(log: str, limit: int) -> str:
    return log if len(log) <= limit else f"[The last {limit:,} characters]\n{log[-limit:]}"
