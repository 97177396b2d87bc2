"""What passes through Temporal: only names and digests. The field names are on the wire, and must not change."""

from dataclasses import dataclass, field
from typing import Literal

AttemptKind = Literal["worker", "suite", "stage"]


@dataclass(frozen=True)
class PayloadId:
    """The commit that holds a payload, and the SHA-256 of its files."""

    commit: str
    digest: str


@dataclass(frozen=True)
class Heartbeat:
    """A node's report on an attempt. The first one claims the attempt, before the node starts anything."""

    node: str
    queue: str  # The task queue that this node alone listens on.
    life: int  # When the node's process started.
    transcript: PayloadId | None = None


@dataclass(frozen=True)
class AttemptRequest:
    attempt: str
    kind: AttemptKind
    origin: str  # The clone that is asking, under whose name the attempt's refs are.
    order: PayloadId
    version: str
    lost_after_s: float
    stoppable: bool
    stop: bool = False
    progress: Heartbeat | None = None  # Set when the node that claimed the attempt is asked to go on with it.


@dataclass(frozen=True)
class AttemptResult:
    """How an attempt ended. `failed` means that the fleet failed: a worker that fails is still `answered`."""

    how: Literal["answered", "failed", "lost", "withdrawn"]
    progress: Heartbeat | None = None
    answer: PayloadId | None = None
    reason: str = ""


@dataclass(frozen=True)
class StatusQuery:
    queues: list[str]
    variables: list[str]  # The names of the variables that should hold keys.


@dataclass(frozen=True)
class NodeStatus:
    queue: str
    version: str
    slots: int
    busy: int
    draining: bool
    unset: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NodeIdentity:
    """A node as Temporal lists it among a queue's pollers, which it does for some minutes after the node has gone."""

    name: str
    queue: str
    life: int

    @property
    def identity(self) -> str:
        return f"node {self.name} {self.queue} {self.life}"

    @classmethod
    def of(cls, identity: str) -> "NodeIdentity | None":
        match identity.split(" "):
            case ["node", name, queue, life] if life.isdecimal():
                return cls(name, queue, int(life))
        return None
