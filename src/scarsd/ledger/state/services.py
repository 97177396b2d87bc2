"""The part of a ticket's state that says what has been sent to its tracker and its forge, and what came back."""

from dataclasses import dataclass, field
from typing import Literal, assert_never

from scarsd.ledger.entries import services


@dataclass
class PullRequestState:
    """One pull request, from the moment that `--pr` asked for it."""

    asked: services.PullAsked
    pushed: str | None = None
    pushed_at: float = 0
    pull: services.PullWritten | None = None
    ended: Literal["merged", "closed"] | None = None
    handed_over: services.HandedOver | None = None

    @property
    def into(self) -> str:
        """The branch that it would merge into, which people can change on the forge."""
        return self.pull.into if self.pull else self.asked.into


@dataclass
class ServiceState:
    pull_request: PullRequestState | None = None
    service_error: str | None = None
    # These outlast `run --fresh`, as the branch and the threads on the services do.
    posted: set[str] = field(default_factory=set)
    triaged_ids: set[str] = field(default_factory=set)
    authored: set[str] = field(default_factory=set)
    """The commits that scarsd made, which are all that a push may replace."""

    @property
    def current(self) -> PullRequestState | None:
        """The pull request, unless it has been merged or closed."""
        return self.pull_request if self.pull_request and not self.pull_request.ended else None

    def afresh(self) -> "ServiceState":
        return ServiceState(posted=self.posted, triaged_ids=self.triaged_ids, authored=self.authored)

    def record(self, exchange: services.Exchange, at: float) -> None:
        self.service_error = exchange.because if isinstance(exchange, services.ServiceFailed) else None
        pull_request = self.current
        match exchange:
            case services.PullAsked() if pull_request and pull_request.asked.forge.place == exchange.forge.place:
                if exchange.watch.repairs != pull_request.asked.watch.repairs:
                    pull_request.handed_over = None
                pull_request.asked = exchange
            case services.PullAsked():
                self.pull_request = PullRequestState(exchange)
            case services.Posted():
                self.posted.add(exchange.once)
            case services.ServiceFailed() | services.Retried():
                pass
            case _ if pull_request is None:
                pass  # The ticket started over while this was on its way.
            case services.Pushed():
                pull_request.pushed, pull_request.pushed_at = exchange.commit, at
            case services.PullWritten():
                pull_request.pull = exchange
            case services.PullEnded():
                pull_request.ended = exchange.state
            case services.HandedOver():
                pull_request.handed_over = exchange
            case _:
                assert_never(exchange)
