"""GitLab, hosted or self-managed, through the REST API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from urllib.parse import quote

from pydantic import AliasChoices, AliasPath, Field

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters.client import Query, Wire
from scarsd.trackers.adapters.forge import ForgeAdapter
from scarsd.trackers.adapters.tracker import Issue, priority_in
from scarsd.trackers.errors import Forbidden, NotFound, RequestRejected
from scarsd.trackers.names import api_root, site
from scarsd.trackers.posts import Post, as_markdown
from scarsd.trackers.protocols import STATUS_NAME, Check, CheckState, Pull, State
from scarsd.trackers.trust import NOBODY, Person, RawComment, visible

_DEVELOPER = 30  # The lowest role that may push.
_CHILD_LEVELS = 2  # As deep as GitLab lets pipelines nest.
_STATUS_WORDS: dict[State, str] = {"pending": "pending", "passed": "success", "failed": "failed"}


class _User(Wire):
    id: int
    username: str


class _Member(Wire):
    access_level: int


class _Project(Wire):
    default_branch: str | None = None


class _Issue(Wire):
    iid: str
    title: str
    description: str | None = None
    state: str
    web_url: str = ""
    labels: list[str] = []


class _Position(Wire):
    new_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class _Note(Wire):
    id: int
    body: str
    author: _User | None = None
    created_at: datetime
    system: bool = False
    imported: bool | None = None
    internal: bool | None = None
    confidential: bool | None = None
    position: _Position | None = None


class _LabelEvent(Wire):
    id: int
    action: str
    user: _User | None = None
    label: str = Field("", validation_alias=AliasPath("label", "name"))


class _MergeRequest(Wire):
    iid: int
    web_url: str
    state: str
    description: str | None = None
    sha: str | None = None
    target_branch: str
    source_project_id: int | None = None
    target_project_id: int
    pipeline: int | None = Field(None, validation_alias=AliasPath("head_pipeline", "id"))
    pipeline_commit: str | None = Field(None, validation_alias=AliasPath("head_pipeline", "sha"))

    def read(self) -> Pull:
        return Pull(
            number=self.iid,
            url=self.web_url,
            state="merged" if self.state == "merged" else "closed" if self.state == "closed" else "open",
            head=self.sha or "",
            base=self.target_branch,
        )


class _Pipeline(Wire):
    id: int
    ref: str


class _Commit(Wire):
    parent_ids: list[str]


class _Status(Wire):
    id: int
    name: str
    status: str
    allow_failure: bool = False
    description: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("target_url", "web_url"))

    def read(self, above: tuple[str, ...] = ()) -> Check:
        name, summary, url = " / ".join((*above, self.name)), self.description or self.status, self.url or ""
        return Check(id=f"job-{self.id}", name=name, state=self._state(), summary=summary, url=url)

    def _state(self) -> CheckState:
        if self.status == "canceled":
            return "interrupted"
        if self.status == "failed":
            return "passed" if self.allow_failure else "failed"
        # A manual job would be waited for without end.
        return "passed" if self.status in ("success", "skipped", "manual") else "pending"


class _Trigger(Wire):
    name: str
    pipeline: int | None = Field(None, validation_alias=AliasPath("downstream_pipeline", "id"))
    project: int | None = Field(None, validation_alias=AliasPath("downstream_pipeline", "project_id"))


class GitLab(ForgeAdapter):
    def __init__(self, service: Service, token: str) -> None:
        super().__init__(service, {"PRIVATE-TOKEN": token}, "oauth2", token)
        self._repo = f"/projects/{quote(self._project, safe='')}"
        self._user_ids: dict[str, int] = {}

    def default_branch(self) -> str:
        return self.client.get(self._repo, _Project, f"find {self._project}").default_branch or "main"

    def pull(self, number: int) -> Pull:
        return self._merge_request(number).read()

    def _merge_request(self, number: int) -> _MergeRequest:
        return self.client.get(f"{self._repo}/merge_requests/{number}", _MergeRequest, f"read merge request {number}")

    def _person(self, user: _User | None) -> Person:
        if user is None:
            return NOBODY
        self._user_ids[user.username] = user.id
        return Person(user.username)

    def _me(self) -> Person:
        return self._person(self.client.get("/user", _User, "sign in"))

    def _maintains(self, person: Person) -> bool:
        path = f"{self._repo}/members/all/{self._user_ids[person.id]}"
        with suppress(NotFound):
            return self.client.get(path, _Member, f"ask whether {person.id} may push").access_level >= _DEVELOPER
        return False

    def _attachment(self, key: str, name: str) -> str | None:
        """Only the API's address of an upload takes a token."""
        is_own = name.startswith(("/", f"{site(self._service)}/"))
        found = re.search(r"/uploads/[0-9a-f]{32}/\w[\w.+-]*$", name) if is_own else None
        return f"{api_root(self._service)}{self._repo}{found[0]}" if found else None

    def _issue(self, key: str) -> Issue:
        issue = self.client.get(f"{self._repo}/issues/{key}", _Issue, f"read issue {key} of {self._project}")
        is_closed = issue.state == "closed"
        return Issue(issue.title, visible(issue.description), issue.web_url, is_closed, priority_in(issue.labels))

    def _notes(self, path: str, what: str) -> Iterator[RawComment]:
        query = {"order_by": "created_at", "sort": "asc"}
        for note in self.client.items(f"{self._repo}/{path}/notes", _Note, f"read the comments on {what}", query):
            if not note.system:
                place = note.position or _Position()
                yield RawComment(
                    f"note-{note.id}",
                    # An imported note can carry the name of whoever imported it.
                    NOBODY if note.imported else self._person(note.author),
                    visible(note.body),
                    note.created_at,
                    is_internal=bool(note.internal or note.confidential),
                    path=place.new_path,
                    line=place.new_line or place.old_line,
                )

    def _comments(self, key: str) -> Iterator[RawComment]:
        return self._notes(f"issues/{key}", key)

    def _conversation(self, number: int) -> Iterator[RawComment]:
        return self._notes(f"merge_requests/{number}", f"merge request {number}")

    def _reviews(self, number: int) -> tuple[()]:
        return ()

    def _add_comment(self, key: str, post: Post) -> None:
        path = f"{self._repo}/issues/{key}/notes"
        self.client.request("POST", path, f"comment on {key}", body={"body": as_markdown(post)})

    def _add_reply(self, number: int, post: Post) -> None:
        path = f"{self._repo}/merge_requests/{number}/notes"
        self.client.request("POST", path, f"comment on merge request {number}", body={"body": as_markdown(post)})

    def _with_label(self, label: str) -> Iterator[str]:
        query = {"state": "opened", "labels": label, "order_by": "created_at", "sort": "asc"}
        issues = self.client.items(f"{self._repo}/issues", _Issue, f"list the issues of {self._project}", query)
        # `Any` and `None` are filters to GitLab.
        return (issue.iid for issue in issues if label.lower() in map(str.lower, issue.labels))

    def _labeller(self, key: str, label: str) -> Person | None:
        path = f"{self._repo}/issues/{key}/resource_label_events"
        events = self.client.items(path, _LabelEvent, f"read who labelled {key}")
        added = [event for event in events if event.action == "add" and event.label.lower() == label.lower()]
        return self._person(max(added, key=lambda event: event.id).user) if added else None

    def _open_number(self, branch: str) -> int | None:
        query, what = {"state": "opened", "source_branch": branch}, f"look for a merge request of {branch}"
        found = self.client.items(f"{self._repo}/merge_requests", _MergeRequest, what, query)
        return next((each.iid for each in found if each.source_project_id == each.target_project_id), None)

    def _create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        what = f"open a merge request of {branch} into {base}"
        return self.client.send("POST", f"{self._repo}/merge_requests", fields, _MergeRequest, what).read()

    def _body(self, number: int) -> str:
        path, what = f"{self._repo}/merge_requests/{number}", f"read merge request {number}"
        return self.client.get(path, _MergeRequest, what).description or ""

    def _set_body(self, number: int, body: str) -> Pull:
        path, what = f"{self._repo}/merge_requests/{number}", f"update merge request {number}"
        return self.client.send("PUT", path, {"description": body}, _MergeRequest, what).read()

    def _set_status(self, commit: str, state: State, description: str) -> None:
        fields: dict[str, object] = {"name": STATUS_NAME, "state": _STATUS_WORDS[state], "description": description}
        # In a pipeline of its own, a success would be the commit's latest, and could hide one that has failed.
        newest: Query = {"sha": commit, "order_by": "id", "sort": "desc", "per_page": 1}
        with suppress(Forbidden):  # The project has CI turned off.
            for pipeline in self.client.get(f"{self._repo}/pipelines", list[_Pipeline], "find the pipeline", newest):
                fields |= {"pipeline_id": pipeline.id, "ref": pipeline.ref}
        try:
            self.client.request("POST", f"{self._repo}/statuses/{commit}", "set a status", body=fields, repeatable=True)
        except RequestRejected as error:
            if "Cannot transition status" not in str(error):  # What GitLab says when it is pending already.
                raise

    def _checks(self, pull: Pull) -> Iterator[Check]:
        commits, what = f"{self._repo}/repository/commits", f"read the checks of merge request {pull.number}"
        tested = [pull.head]
        # A merged-results pipeline runs on a merge of the head. Just after a push, it is still the last head's.
        request = self._merge_request(pull.number)
        other = request.pipeline_commit
        if other and other != pull.head:
            merge = self.client.get(f"{commits}/{other}", _Commit, what)
            if pull.head in merge.parent_ids:
                tested.append(other)
        for commit in filter(None, tested):
            yield from (each.read() for each in self.client.items(f"{commits}/{commit}/statuses", _Status, what))
        if request.pipeline and other in tested:
            yield from self._child_jobs(request.pipeline, request.target_project_id, what)

    def _child_jobs(self, pipeline: int, project: int, what: str, above: tuple[str, ...] = ()) -> Iterator[Check]:
        """A commit's statuses leave these out. Each is named after the trigger jobs that lead to it."""
        pipelines = f"{self._repo}/pipelines"
        with suppress(NotFound, Forbidden):  # The project's pipelines may be hidden from this token.
            for trigger in self.client.items(f"{pipelines}/{pipeline}/bridges", _Trigger, what):
                if trigger.pipeline and trigger.project == project:
                    names = (*above, trigger.name)
                    for job in self.client.items(f"{pipelines}/{trigger.pipeline}/jobs", _Status, what):
                        yield job.read(above=names)
                    if len(names) < _CHILD_LEVELS:
                        yield from self._child_jobs(trigger.pipeline, project, what, names)

    def _log_path(self, pull: Pull, check: Check) -> str:
        return f"{self._repo}/jobs/{check.id.removeprefix('job-')}/trace"
