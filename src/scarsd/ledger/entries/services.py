"""The entries for what passes between a ticket and its tracker or forge. None of them bears on the gate.

Each is written after the request that it records. Every request is safe to repeat, so nothing is written before it.
"""

from typing import ClassVar, Literal

from pydantic import Field

from scarsd.contracts.base import Frozen
from scarsd.contracts.settings import Service, Watch
from scarsd.ledger.entries.acts import Act

Subject = Literal["status", "answers", "question", "handover"]


class PullAsked(Frozen):
    """From here on, each delivery is pushed, until the pull request ends or the ticket starts over."""

    act: ClassVar = Act.COMMAND
    kind: Literal["pull_asked"] = "pull_asked"
    forge: Service
    into: str
    watch: Watch


class _Event(Frozen):
    act: ClassVar = Act.EVENT


class Pushed(_Event):
    kind: Literal["pushed"] = "pushed"
    commit: str


class PullWritten(_Event):
    """The pull request is open, and its body is about this commit."""

    kind: Literal["pull_written"] = "pull_written"
    number: int
    url: str
    into: str
    commit: str


class PullEnded(_Event):
    kind: Literal["pull_ended"] = "pull_ended"
    state: Literal["merged", "closed"]


class Posted(_Event):
    kind: Literal["posted"] = "posted"
    subject: Subject
    once: str


class HandedOver(_Event):
    """More came back on the pull request after the last repair or round that the settings allow."""

    kind: Literal["handed_over"] = "handed_over"
    items: tuple[str, ...] = Field(description="The forge's id for each piece of feedback.")


class ServiceFailed(_Event):
    """A request to the tracker or the forge failed. The work itself is unaffected."""

    kind: Literal["setback"] = "setback"
    because: str


class Retried(_Event):
    """The last service error has been cleared."""

    kind: Literal["retried"] = "retried"


Exchange = PullAsked | Pushed | PullWritten | PullEnded | Posted | HandedOver | ServiceFailed | Retried
