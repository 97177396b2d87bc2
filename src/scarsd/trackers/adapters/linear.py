"""Linear, through its GraphQL API."""

from collections.abc import Iterator
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import AliasChoices, AliasPath, Field

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters.client import Wire
from scarsd.trackers.adapters.tracker import Issue, TrackerAdapter
from scarsd.trackers.errors import NotFound, RequestRejected
from scarsd.trackers.posts import Post, as_markdown
from scarsd.trackers.trust import NOBODY, Person, RawComment, without_invisible

T = TypeVar("T")

_CLOSED = ["completed", "canceled", "duplicate"]
_USER = "{ email name guest app active }"
_PAGE = "first: 50, after: $after"
_MORE = "pageInfo { hasNextPage endCursor }"

_VIEWER = f"query Viewer {{ found: viewer {_USER} }}"
_TEAM = "query Team($key: String!) { found: teams(filter: { key: { eq: $key } }) { nodes { key } " + _MORE + " } }"
_ISSUE = f"""query Issue($id: String!) {{ found: issue(id: $id) {{
  id title description url priority archivedAt state {{ type }} creator {_USER} }} }}"""
_COMMENTS = f"""query Comments($id: String!, $after: String) {{ found: issue(id: $id) {{
  page: comments({_PAGE}) {{ nodes {{ id body createdAt user {_USER} }} {_MORE} }} }} }}"""
_HISTORY = f"""query History($id: String!, $after: String) {{ found: issue(id: $id) {{
  page: history({_PAGE}) {{ nodes {{ createdAt addedLabels {{ name }} actor {_USER} }} {_MORE} }} }} }}"""
_ISSUES = f"""query Issues($filter: IssueFilter, $after: String) {{
  found: issues(filter: $filter, {_PAGE}) {{ nodes {{ identifier createdAt }} {_MORE} }} }}"""
_COMMENT = "mutation Comment($input: CommentCreateInput!) { found: commentCreate(input: $input) { success } }"


class _Answer(Wire, Generic[T]):
    found: T = Field(validation_alias=AliasChoices(AliasPath("data", "found", "page"), AliasPath("data", "found")))


class _Page(Wire, Generic[T]):
    nodes: list[T]
    has_more: bool = Field(validation_alias=AliasPath("pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath("pageInfo", "endCursor"))


class _User(Wire):
    email: str
    name: str
    guest: bool
    app: bool
    active: bool


class _Issue(Wire):
    id: str
    title: str
    description: str | None
    url: str
    priority: int
    archivedAt: str | None
    state: str = Field(validation_alias=AliasPath("state", "type"))
    creator: _User | None


class _Comment(Wire):
    id: str
    body: str
    createdAt: datetime
    user: _User | None


class _Label(Wire):
    name: str


class _Change(Wire):
    createdAt: datetime
    addedLabels: list[_Label] | None
    actor: _User | None


class _Listed(Wire):
    identifier: str
    createdAt: datetime


class _Done(Wire):
    success: bool


class Linear(TrackerAdapter):
    def __init__(self, service: Service, token: str) -> None:
        header = f"Bearer {token}" if token.startswith("lin_oauth_") else token  # An API key takes no `Bearer`.
        super().__init__(service, {"Authorization": header}, [token])

    def _graphql(self, query: str, shape: type[T], what: str, **variables: object) -> T:
        body, answer = {"query": query, "variables": variables}, _Answer[shape]  # type: ignore[valid-type]
        return self.client.send("POST", "", body, answer, what, repeatable=query.startswith("query")).found

    def _all(self, query: str, shape: type[T], what: str, **variables: object) -> Iterator[T]:
        after = None
        for _ in self.client.page_numbers(what):
            page = self._graphql(query, _Page[shape], what, after=after, **variables)  # type: ignore[valid-type]
            yield from page.nodes
            if not page.has_more:
                return
            after = page.cursor

    def _me(self) -> Person:
        return _person(self._graphql(_VIEWER, _User, "sign in"))

    def _find_project(self) -> None:
        what = f"find the team {self._project}"
        if not self._graphql(_TEAM, _Page[object], what, key=self._project.upper()).nodes:
            raise NotFound(
                f"Could not {what}. It does not exist, or the key in {self._service.token_env} may not see it."
            )

    def _read(self, key: str) -> _Issue:
        return self._graphql(_ISSUE, _Issue, f"read {key}", id=key)

    def _attachment(self, key: str, name: str) -> str | None:
        return name if name.startswith("https://uploads.linear.app/") else None

    def _issue(self, key: str) -> Issue:
        issue = self._read(key)
        is_closed = issue.state in _CLOSED or issue.archivedAt is not None
        priority = issue.priority - 1 if issue.priority else None  # Linear's run from 1, urgent, and 0 is none.
        return Issue(issue.title, without_invisible(issue.description or ""), issue.url, is_closed, priority)

    def _comments(self, key: str) -> Iterator[RawComment]:
        for each in self._all(_COMMENTS, _Comment, f"read the comments on {key}", id=key):
            yield RawComment(f"comment-{each.id}", _person(each.user), without_invisible(each.body), each.createdAt)

    def _add_comment(self, key: str, post: Post) -> None:
        fields = {"issueId": self._read(key).id, "body": as_markdown(post)}
        if not self._graphql(_COMMENT, _Done, f"comment on {key}", input=fields).success:
            raise RequestRejected(f"Could not comment on {key}: Linear turned it down, and gave no reason.")

    def _with_label(self, label: str) -> list[str]:
        self._find_project()  # An unknown team would give no tickets and no error.
        wanted = {
            "team": {"key": {"eq": self._project.upper()}},
            "labels": {"some": {"name": {"eqIgnoreCase": label}}},
            "state": {"type": {"nin": _CLOSED}},
        }
        issues = self._all(_ISSUES, _Listed, f"list the tickets of {self._project}", filter=wanted)
        return [issue.identifier for issue in sorted(issues, key=lambda issue: issue.createdAt)]

    def _labeller(self, key: str, label: str) -> Person:
        changes = self._all(_HISTORY, _Change, f"read who labelled {key}", id=key)
        added = [each for each in changes if label.lower() in (new.name.lower() for new in each.addedLabels or ())]
        # A label that the ticket was created with is not in its history.
        return _person(max(added, key=lambda each: each.createdAt).actor if added else self._read(key).creator)


def _person(user: _User | None) -> Person:
    """There is no user behind what came from Slack, from email or from another integration."""
    return Person(user.email, user.name, is_member=user.active and not (user.guest or user.app)) if user else NOBODY
