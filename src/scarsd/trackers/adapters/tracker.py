"""What every tracker's adapter does alike. Each adapter supplies the requests."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TypeVar
from urllib.parse import urljoin

from scarsd.contracts.settings import Service
from scarsd.contracts.text import printable
from scarsd.contracts.ticket import USUAL_PRIORITY, Comment, Ticket, priority_named
from scarsd.trackers.adapters.client import Client
from scarsd.trackers.errors import BadToken, RequestRejected, ServiceError, Throttled, Unavailable
from scarsd.trackers.names import api_root, site
from scarsd.trackers.posts import Paragraph, Post, as_markdown, fitted
from scarsd.trackers.protocols import Labelled, TrustedRemarks
from scarsd.trackers.trust import NOBODY, Person, RawComment, name_of, signature, trusted_remarks, without_invisible

T = TypeVar("T")

_TICKET_CHARACTERS = 256 << 10
# GitHub stops at 65,536 characters, and the others allow more.
_POST_BYTES = 60_000
# Where the hosted services keep what people attach, by their sites.
_FILE_HOSTS = {
    "https://github.com": (
        "https://user-images.githubusercontent.com",
        "https://private-user-images.githubusercontent.com",
        "https://github-production-user-asset-6210df.s3.amazonaws.com",
    ),
    "https://linear.app": ("https://uploads.linear.app",),
}
_PRIORITY_LABEL = re.compile(r"prio(?:rity)?[\s:/_-]+(\w+)|(p\d)", re.IGNORECASE)


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    url: str
    is_closed: bool
    priority: int | None


class TrackerAdapter(ABC):
    def __init__(self, service: Service, headers: Mapping[str, str], secrets: list[str]) -> None:
        self.client = Client(service, api_root(service), headers, secrets)
        self._service, self._project = service, service.project or ""

    @property
    def requests(self) -> int:
        return self.client.requests

    def close(self) -> None:
        self.client.close()

    def check_access(self) -> str:
        me = self._me()
        self._find_project()
        return f"{self._project} on {self._service.title}" + (f", as {name_of(me)}" if me else "")

    def ticket(self, key: str) -> Ticket:
        issue = self._issue(key)
        trusted = self._trusted(self._comments(key))
        ticket = Ticket(
            id=key,
            key=key,
            title=" ".join(without_invisible(issue.title).split()) or key,
            body=issue.body,
            source=printable(issue.url),
            priority=USUAL_PRIORITY if issue.priority is None else issue.priority,
            comments=tuple(Comment(author=remark.author, body=remark.body) for remark in trusted.remarks),
            left_out=trusted.left_out,
            is_closed=issue.is_closed,
        )
        if len(ticket.text) > _TICKET_CHARACTERS:
            raise ServiceError(
                f"{key} and its comments come to {len(ticket.text):,} characters, and the most is "
                f"{_TICKET_CHARACTERS:,}. Narrow tracker.hears, or put what matters in a file and run that."
            )
        return ticket

    def picture(self, key: str, name: str, limit: int) -> bytes:
        home = site(self._service)
        # A ticket's author chooses the address, so the token goes only to one that is plainly an attachment's.
        attachment = self._attachment(key, name)
        hosts = (home, api_root(self._service), *_FILE_HOSTS.get(home, ()))
        return self.client.download(attachment or urljoin(f"{home}/", name), hosts, limit, with_token=bool(attachment))

    def _attachment(self, key: str, name: str) -> str | None:
        """Return the address from which the token can fetch a file that was attached to a ticket."""
        home, project = site(self._service), re.escape(self._project)
        paths = rf"(?:user-attachments/assets|(?:{project}/)?attachments|{project}/assets/\d+)/[0-9a-f-]{{36}}"
        found = re.fullmatch(rf"(?:{re.escape(home)})?/?({paths})", name)
        return f"{home}/{found[1]}" if found else None

    def labelled(self, label: str, known: Container[str] = ()) -> Labelled:
        listed = tuple(dict.fromkeys(self._with_label(label)))
        may_label, keys, others, unread = cache(self._may_label), [], {}, {}
        for key in (key for key in listed if key not in known):
            try:
                # Who labelled it is asked, because a template or a form puts labels on a stranger's ticket.
                if (who := self._labeller(key, label)) and who.id and may_label(who):
                    keys.append(key)
                else:
                    others[key] = name_of(who or NOBODY)
            except (BadToken, Throttled):
                raise
            except ServiceError as error:
                unread[key] = str(error)
        return Labelled(keys=tuple(keys), others=others, unread=unread, listed=listed)

    def is_closed(self, key: str) -> bool:
        return self._issue(key).is_closed

    def comment(self, key: str, post: Post, *, once: str) -> None:
        self._post_once(post, once, lambda: self._comments(key), lambda signed: self._add_comment(key, signed))

    def _trusted(self, comments: Iterable[RawComment]) -> TrustedRemarks:
        # Cached for this call only: a daemon outlives people's rights.
        return trusted_remarks(comments, self._service.hears, cache(self._maintains))

    def _post_once(
        self, post: Post, once: str, existing: Callable[[], Iterable[RawComment]], add: Callable[[Post], object]
    ) -> None:
        mark = signature(once)

        def create() -> bool:
            add([*fitted(post, self._fits), Paragraph(mark)])
            return True

        create_once(lambda: any(self._is_me(each.by) for each in existing() if each.signature == mark), create)

    def _is_me(self, person: Person) -> bool:
        """Whether scarsd is the author. Anyone can copy a signature, and must not silence scarsd with it."""
        if me := self._me():
            return person.id == me.id
        return person.is_bot or (bool(person.id) and self._maintains(person))

    def _fits(self, post: Post) -> bool:
        return len(as_markdown(post).encode()) <= _POST_BYTES

    def _maintains(self, person: Person) -> bool:
        return person.is_member

    def _may_label(self, person: Person) -> bool:
        return self._maintains(person)

    @abstractmethod
    def _me(self) -> Person | None:
        """Return the token's owner, or None if the token may not ask."""

    @abstractmethod
    def _find_project(self) -> object:
        """Fail if the project cannot be seen."""

    @abstractmethod
    def _issue(self, key: str) -> Issue: ...

    @abstractmethod
    def _comments(self, key: str) -> Iterable[RawComment]: ...

    @abstractmethod
    def _add_comment(self, key: str, post: Post) -> None: ...

    @abstractmethod
    def _with_label(self, label: str) -> Iterable[str]:
        """The keys of the open tickets that have the label, oldest first."""

    @abstractmethod
    def _labeller(self, key: str, label: str) -> Person | None:
        """Who last put the label on."""


def create_once(find: Callable[[], T | None], create: Callable[[], T]) -> T:
    """Create what is not there yet. A request whose answer was lost may have worked, so look again before failing."""
    if found := find():
        return found
    try:
        return create()
    except (Unavailable, RequestRejected):
        with suppress(ServiceError):
            if found := find():
                return found
        raise


def priority_in(labels: Iterable[str]) -> int | None:
    """The most urgent of labels such as `P1`, `priority: high` and `Priority/Low`."""
    matches = filter(None, map(_PRIORITY_LABEL.fullmatch, labels))
    levels = [priority_named(match[1] or match[2]) for match in matches]
    return min((level for level in levels if level is not None), default=None)
