"""Jira Cloud, through version 3 of the REST API."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import AliasChoices, AliasPath, Field

from scarsd.contracts.settings import Service
from scarsd.contracts.ticket import priority_named
from scarsd.trackers.adapters import adf
from scarsd.trackers.adapters.client import Wire
from scarsd.trackers.adapters.tracker import Issue, TrackerAdapter
from scarsd.trackers.errors import NotFound
from scarsd.trackers.names import api_root, is_jira_gateway, site
from scarsd.trackers.posts import Post
from scarsd.trackers.remote import basic_credentials
from scarsd.trackers.trust import NOBODY, Person, RawComment, without_invisible

T = TypeVar("T")
_PAGE = 100
_POST_CHARACTERS = 30_000  # Jira stops at 32,767.


class _User(Wire):
    accountId: str = ""
    displayName: str = ""
    accountType: str = ""
    active: bool = True


class _Fields(Wire):
    summary: str
    description: adf.Node | str | None = None
    creator: _User | None = None
    priority: str = Field("", validation_alias=AliasPath("priority", "name"))
    category: str = Field("", validation_alias=AliasPath("status", "statusCategory", "key"))


class _Server(Wire):
    baseUrl: str


class _Key(Wire):
    key: str


class _Issue(_Key):
    fields: _Fields


class _File(Wire):
    id: int
    filename: str


class _Attached(Wire):
    files: list[_File] = Field([], validation_alias=AliasPath("fields", "attachment"))


class _Found(Wire):
    issues: list[_Key]
    nextPageToken: str | None = None


class _Comment(Wire):
    id: str
    author: _User | None = None
    body: adf.Node | str | None = None
    created: datetime
    visibility: object = None
    jsdPublic: bool = True


class _Item(Wire):
    field: str
    fromString: str | None = None
    toString: str | None = None

    def adds(self, label: str) -> bool:
        before, after = ((text or "").lower().split() for text in (self.fromString, self.toString))
        return self.field == "labels" and label.lower() in after and label.lower() not in before


class _Change(Wire):
    author: _User | None = None
    items: list[_Item]


class _Page(Wire, Generic[T]):
    values: list[T] = Field(validation_alias=AliasChoices("values", "comments"))
    total: int


class Jira(TrackerAdapter):
    def __init__(self, service: Service, token: str) -> None:
        """An API token comes as `EMAIL:TOKEN`. Anything else is taken for an OAuth token."""
        email, _, secret = token.partition(":")
        credentials = basic_credentials(token)
        header = f"Basic {credentials}" if secret else f"Bearer {email}"
        super().__init__(service, {"Authorization": header}, [token, secret, credentials])

    @cached_property
    def _site(self) -> str:
        """The address that people use, for links. No request is sent to it."""
        if not is_jira_gateway(self._service):
            return site(self._service)
        return self.client.get("/serverInfo", _Server, "find the site's address").baseUrl.rstrip("/")

    def _me(self) -> Person:
        return _person(self.client.get("/myself", _User, "sign in"))

    def _find_project(self) -> object:
        return self.client.get(f"/project/{self._project}", _Key, f"find the project {self._project}")

    def _read(self, key: str) -> _Issue:
        query = {"fields": "summary,description,creator,priority,status"}
        try:
            return self.client.get(f"/issue/{key}", _Issue, f"read {key}", query)
        except NotFound:
            with suppress(NotFound):
                self._me()  # With an expired token, Jira says that the ticket does not exist.
            raise

    def _attachment(self, key: str, name: str) -> str | None:
        found = self.client.get(f"/issue/{key}", _Attached, f"list what is attached to {key}", {"fields": "attachment"})
        number = next((each.id for each in found.files if each.filename == name), None)
        return None if number is None else f"{api_root(self._service)}/attachment/content/{number}?redirect=false"

    def _issue(self, key: str) -> Issue:
        issue = self._read(key)
        fields = issue.fields
        # A ticket that was moved answers to its old key, and has its new one in its address.
        url = f"{self._site}/browse/{issue.key}"
        is_closed = fields.category == "done"
        return Issue(fields.summary, _markdown(fields.description), url, is_closed, priority_named(fields.priority))

    def _all(self, path: str, shape: type[T], what: str, **query: str) -> Iterator[T]:
        start, page_shape = 0, _Page[shape]  # type: ignore[valid-type]
        for _ in self.client.page_numbers(what):
            page = self.client.get(path, page_shape, what, {"startAt": start, "maxResults": _PAGE, **query})
            yield from page.values
            start += len(page.values)
            if start >= page.total or not page.values:
                return

    def _comments(self, key: str) -> Iterator[RawComment]:
        for each in self._all(f"/issue/{key}/comment", _Comment, f"read the comments on {key}", orderBy="created"):
            by, is_internal = _person(each.author), bool(each.visibility) or not each.jsdPublic
            yield RawComment(f"comment-{each.id}", by, _markdown(each.body), each.created, is_internal)

    def _fits(self, post: Post) -> bool:
        return len(json.dumps(adf.from_post(post))) <= _POST_CHARACTERS

    def _add_comment(self, key: str, post: Post) -> None:
        self.client.request("POST", f"/issue/{key}/comment", f"comment on {key}", body={"body": adf.from_post(post)})

    def _with_label(self, label: str) -> Iterator[str]:
        # With an expired token or an unknown project, a search gives no tickets and no error.
        self.check_access()
        project, quoted = (json.dumps(text, ensure_ascii=False) for text in (self._project, label))
        jql = f"project = {project} AND labels = {quoted} AND statusCategory != Done ORDER BY created ASC"
        query: dict[str, str | int] = {"jql": jql, "fields": "key", "maxResults": _PAGE}
        what = f"list the tickets of {self._project}"
        for _ in self.client.page_numbers(what):
            page = self.client.get("/search/jql", _Found, what, query)
            yield from (issue.key for issue in page.issues)
            if not page.nextPageToken:
                return
            query["nextPageToken"] = page.nextPageToken

    def _labeller(self, key: str, label: str) -> Person:
        changes = self._all(f"/issue/{key}/changelog", _Change, f"read who labelled {key}")
        authors = [change.author for change in changes if any(item.adds(label) for item in change.items)]
        # A label that the ticket was created with is not in its history.
        return _person(authors[-1] if authors else self._read(key).fields.creator)


def _person(user: _User | None) -> Person:
    if user is None:
        return NOBODY
    # The other types are `customer`, of a service desk, and `app`.
    return Person(user.accountId, user.displayName, is_member=user.active and user.accountType == "atlassian")


def _markdown(text: adf.Node | str | None) -> str:
    return without_invisible(adf.to_markdown(text) if isinstance(text, adf.Node) else text or "")
