"""What a ticket's exchanges with its tracker and its forge add up to."""

from dataclasses import dataclass, field
from typing import Literal, assert_never

from scarsd.ledger.entries.services import (
    Exchange,
    HandedOver,
    Posted,
    PullAsked,
    PullEnded,
    PullWritten,
    Pushed,
    Retried,
    ServiceFailed,
)


@dataclass
class PullRequestState:
    """One pull request, from the asking on."""

    asked: PullAsked
    pushed: str | None = None
    pushed_at: float = 0
    pull: PullWritten | None = None
    ended: Literal["merged", "closed"] | None = None
    handed_over: HandedOver | None = None

    @property
    def into(self) -> str:
        """People can point a pull request at another branch."""
        return self.pull.into if self.pull else self.asked.into


@dataclass
class ServiceState:
    pull_request: PullRequestState | None = None
    service_error: str | None = None
    # These outlast `run --fresh`, as the branch and the threads on the services do.
    posted: set[str] = field(default_factory=set)
    heard: set[str] = field(default_factory=set)
    authored: set[str] = field(default_factory=set)
    """The commits that scarsd made, which are all that a push may replace."""

    @property
    def current(self) -> PullRequestState | None:
        """The pull request, unless it has been merged or closed."""
        return self.pull_request if self.pull_request and not self.pull_request.ended else None

    def afresh(self) -> "ServiceState":
        return ServiceState(posted=self.posted, heard=self.heard, authored=self.authored)

    def note(self, exchange: Exchange, at: float) -> None:
        self.service_error = exchange.because if isinstance(exchange, ServiceFailed) else None
        pull_request = self.current
        match exchange:
            case PullAsked() if pull_request and pull_request.asked.forge.place == exchange.forge.place:
                if exchange.watch.repairs != pull_request.asked.watch.repairs:
                    pull_request.handed_over = None
                pull_request.asked = exchange
            case PullAsked():
                self.pull_request = PullRequestState(exchange)
            case Posted():
                self.posted.add(exchange.once)
            case ServiceFailed() | Retried():
                pass
            case _ if pull_request is None:
                pass  # The ticket started over while this was on its way.
            case Pushed():
                pull_request.pushed, pull_request.pushed_at = exchange.commit, at
            case PullWritten():
                pull_request.pull = exchange
            case PullEnded():
                pull_request.ended = exchange.state
            case HandedOver():
                pull_request.handed_over = exchange
            case _:
                assert_never(exchange)
