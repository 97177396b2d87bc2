"""Gitea and Forgejo, whose API follows GitHub's shapes and differs in paging, rights and reviews."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from pydantic import AliasPath, Field

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters.client import Query, Wire
from scarsd.trackers.adapters.github_like import GitHubLike, WireIssue, WirePull, WireStatuses
from scarsd.trackers.errors import Forbidden, NotFound
from scarsd.trackers.protocols import Check, Pull
from scarsd.trackers.trust import NOBODY, Person, RawComment, visible

T = TypeVar("T")

_PAGE = 50


class _User(Wire):
    id: int
    login: str


class _Comment(Wire):
    id: int
    body: str = ""
    user: _User | None = None
    original_author: str = ""
    created_at: datetime
    path: str | None = None
    position: int = 0
    original_position: int = 0


class _Review(Wire):
    id: int
    body: str = ""
    user: _User | None = None
    state: str
    comments_count: int = 0
    submitted_at: datetime


class _Event(Wire):
    type: str
    body: str = ""
    user: _User | None = None
    label: str = Field("", validation_alias=AliasPath("label", "name"))


class _Job(Wire):
    id: int
    html_url: str


class _Actions(Wire):
    workflow_runs: list[_Job] = []
    jobs: list[_Job] = []


class Gitea(GitHubLike):
    def __init__(self, service: Service, token: str) -> None:
        super().__init__(service, {"Authorization": f"token {token}"}, "scarsd", token)

    def _all(self, path: str, shape: type[T], what: str, query: Query | None = None) -> Iterator[T]:
        """Some lists send no `Link`, and a server may cap the size of a page, so only an empty page is the end."""
        for page in self.client.page_numbers(what):
            asked = {**(query or {}), "page": page, "limit": _PAGE}
            if not (items := self.client.get(self._repo + path, list[shape] | None, what, asked)):  # type: ignore[valid-type,arg-type]
                return
            yield from items

    def _me(self) -> Person | None:
        with suppress(Forbidden):  # It takes the read:user scope, which nothing else needs.
            return _person(self.client.get("/user", _User, "sign in"))
        return None

    def _maintains(self, person: Person) -> bool:
        try:
            return self._may_push(person)
        except NotFound:
            return False
        except Forbidden:  # Only the project's administrators may ask. Those who can be assigned are the next best.
            assignees = self.client.get(f"{self._repo}/assignees", list[_User], f"ask whether {person.id} may push")
            return any(user.login == person.id for user in assignees)

    def _comments(self, key: str) -> Iterator[RawComment]:
        # This list comes whole, whatever page is asked for.
        comments = self.client.items(f"{self._repo}/issues/{key}/comments", _Comment, f"read the comments on {key}")
        return map(_raw_comment, comments)

    def _with_label(self, label: str) -> list[str]:
        query = {"state": "open", "type": "issues"} | ({} if "," in label else {"labels": label})
        issues = self._all("/issues", WireIssue, f"list the issues of {self._project}", query)
        # Asked for a label that does not exist, Gitea lists every issue.
        return sorted((issue.number for issue in issues if label.lower() in issue.label_names), key=int)

    def _labeller(self, key: str, label: str) -> Person | None:
        who = None
        for event in self._all(f"/issues/{key}/timeline", _Event, f"read who labelled {key}"):
            is_added = event.type == "label" and event.body == "1"
            if is_added and event.label.lower() == label.lower():
                who = _person(event.user)
        return who

    def _open_number(self, branch: str) -> int | None:
        pulls = self._all("/pulls", WirePull, f"look for a pull request of {branch}", {"state": "open"})
        return next((pull.number for pull in pulls if pull.is_from(branch)), None)

    def _checks(self, pull: Pull) -> Iterator[Check]:
        path, what = f"{self._repo}/commits/{pull.head}/status", f"read the checks of pull request {pull.number}"
        for page in self.client.page_numbers(what):
            if not (statuses := self.client.get(path, WireStatuses, what, {"page": page, "limit": _PAGE}).statuses):
                return
            yield from (status.read() for status in statuses)

    def _log_path(self, pull: Pull, check: Check) -> str | None:
        """A job of Actions appears as a status, and only its page's address says which job it is."""
        if "/actions/runs/" not in check.url:
            return None
        actions, what = f"{self._repo}/actions", f"find the log of {check.name}"
        for runs in self.client.pages(f"{actions}/runs", _Actions, what, {"head_sha": pull.head, "limit": _PAGE}):
            for run in runs.workflow_runs:
                for jobs in self.client.pages(f"{actions}/runs/{run.id}/jobs", _Actions, what, {"limit": _PAGE}):
                    if job := next((job for job in jobs.jobs if job.html_url.endswith(check.url)), None):
                        return f"{actions}/jobs/{job.id}/logs"
        return None

    def _reviews(self, number: int) -> Iterator[RawComment]:
        path, what = f"/pulls/{number}/reviews", f"read the reviews of pull request {number}"
        # Not filtered by `dismissed`: Gitea sets that on a person's earlier review whenever they give another.
        for review in self._all(path, _Review, what):
            if review.state == "PENDING":
                continue
            body = visible(review.body) or ("Changes requested." if review.state == "REQUEST_CHANGES" else "")
            yield RawComment(f"review-{review.id}", _person(review.user), body, review.submitted_at)
            if review.comments_count:
                yield from map(
                    _raw_comment, self.client.items(f"{self._repo}{path}/{review.id}/comments", _Comment, what)
                )


def _person(user: _User | None) -> Person:
    # Below zero are the ghost of a deleted user, and Actions.
    return Person(user.login, is_bot=user.id < -1) if user and user.id != -1 else NOBODY


def _raw_comment(comment: _Comment) -> RawComment:
    # A migrated comment can carry the name of whoever imported it.
    by = NOBODY if comment.original_author else _person(comment.user)
    line = comment.position or comment.original_position or None
    return RawComment(
        f"comment-{comment.id}", by, visible(comment.body), comment.created_at, path=comment.path, line=line
    )
