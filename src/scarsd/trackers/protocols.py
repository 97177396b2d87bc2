"""All that the rest of scarsd knows of trackers and forges.

Every method blocks, so the orchestrator calls it in a thread. Every method may be called again after a crash or an
error, and has its effect once. A failure is a `ServiceError`, never an empty answer.
"""

from collections.abc import Container
from typing import Literal, Protocol

from pydantic import Field

from scarsd.contracts.base import Frozen, digest
from scarsd.contracts.ticket import Ticket
from scarsd.trackers.posts import Post
from scarsd.workspace.git.repository import Repository

STATUS_NAME = "scarsd"
LOG_CHARACTERS = 20_000

State = Literal["pending", "passed", "failed"]
CheckState = Literal[State, "interrupted"]


class Labelled(Frozen):
    """The open tickets that have a label. `others` has, by key, who labelled those that no maintainer did."""

    keys: tuple[str, ...]
    others: dict[str, str]
    unread: dict[str, str] = Field(description="By key, why it is not known who labelled it.")
    listed: tuple[str, ...] = Field(description="All of them, also those that were known.")


class Pull(Frozen):
    """A pull request. Its `head` can lag a push by some seconds."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    base: str


class Check(Frozen):
    """The latest run of one CI job. One that was skipped, or is allowed to fail, has passed.

    One is `interrupted` if it was cancelled, or stopped to wait for a person. That says nothing of the change.
    """

    id: str
    name: str
    state: CheckState
    summary: str = ""
    url: str = ""


class Remark(Frozen):
    """A comment, a review, or a review's comment on a line."""

    id: str
    author: str
    body: str
    at: float = 0
    path: str | None = None
    line: int | None = None

    @property
    def fingerprint(self) -> str:
        """Identifies this version of the remark. An edit changes it, and a reply or a push does not."""
        return f"{self.id}:{digest(self.body)[:12]}"


class TrustedRemarks(Frozen):
    """The remarks of those in `tracker.hears`, oldest first. scarsd's own are neither here nor in `left_out`."""

    remarks: tuple[Remark, ...]
    left_out: int


class Connection(Protocol):
    @property
    def requests(self) -> int:
        """How many requests it has sent, which is what a rate limit counts."""

    def check_access(self) -> str:
        """Try the token on the project, and say whose it is."""

    def close(self) -> None: ...


class Tracker(Connection, Protocol):
    """Where tickets live. A key is the ticket's id in scarsd too: `553`, or `PAY-412`."""

    def ticket(self, key: str) -> Ticket:
        """The ticket as it reads now, with the comments of those in `hears`."""

    def picture(self, key: str, name: str, limit: int) -> bytes:
        """Fetch a picture that the ticket shows, if the tracker itself holds it. Reading stops once past `limit`."""

    def labelled(self, label: str, known: Container[str] = ()) -> Labelled:
        """List the label's tickets, oldest first. Who labelled those in `known` is not asked, to save requests."""

    def is_closed(self, key: str) -> bool:
        """Whether the ticket is closed, for whatever reason."""

    def comment(self, key: str, post: Post, *, once: str) -> None:
        """Comment on the ticket, unless scarsd has done so with the same `once`, such as a ledger entry's hash."""


class Forge(Connection, Protocol):
    """Where branches and pull requests live. Nothing here merges."""

    def default_branch(self) -> str: ...

    def fetch(self, repo: Repository, branch: str) -> str | None:
        """Bring in the forge's branch and return its commit, or None if there is none. No ref of the user's moves."""

    def check_push(self, repo: Repository, branch: str, commit: str) -> None:
        """Fail if the token may not push. Nothing is sent."""

    def push(self, repo: Repository, branch: str, commit: str, *, last_pushed: str | None) -> None:
        """Move the forge's branch from `last_pushed` (None: absent) to `commit`, which need not descend from it.

        A branch already at `commit` is success, and one anywhere else is `BranchMoved`. Every ancestor of `commit`
        is published with it, so compare with `fetch` first if the base may hold commits that are only local.
        """

    def open_pull(self, branch: str, base: str, title: str, body: Post) -> Pull:
        """Open a pull request, or adopt the branch's open one and replace its body. A closed one is not adopted.

        Ticked boxes stay ticked. A body that a person has written in is kept, and the new one becomes a comment.
        """

    def pull(self, number: int) -> Pull: ...

    def set_status(self, commit: str, state: State, description: str) -> None:
        """Set the commit's status named `scarsd`."""

    def checks(self, pull: Pull) -> list[Check]:
        """The checks of its head, without scarsd's own status. Just after a push, CI may not have listed any yet."""

    def log(self, pull: Pull, check: Check) -> str:
        """The last `LOG_CHARACTERS` of a check's log, with any cut stated. Without a log, its summary and why."""

    def remarks(self, number: int) -> TrustedRemarks:
        """The pull request's comments, reviews and review comments."""

    def reply(self, number: int, post: Post, *, once: str) -> None:
        """Comment on the pull request, unless scarsd has done so with the same `once`."""
