"""GitHub and GitHub Enterprise, through the REST API."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from pydantic import AliasPath, Field

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters.client import Query, Wire
from scarsd.trackers.adapters.github_like import GitHubLike, WireIssue, WireLabel, WirePull, WireStatuses
from scarsd.trackers.errors import Forbidden, NotFound
from scarsd.trackers.protocols import Check, CheckState, Pull
from scarsd.trackers.trust import NOBODY, Person, RawComment, visible

_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_ACTIONS = "github-actions"
_CONCLUSIONS: dict[str | None, CheckState] = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("cancelled", "action_required", "stale"), "interrupted"),
}
_LATEST: Query = {"per_page": 100, "filter": "latest"}


class _User(Wire):
    login: str
    type: str = "User"


class _Comment(Wire):
    id: int
    body: str | None = None
    user: _User | None = None
    author_association: str = "NONE"
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    state: str = ""
    pull_request_review_id: int | None = None
    path: str | None = None
    line: int | None = None
    original_line: int | None = None


class _Event(Wire):
    event: str
    actor: _User | None = None
    label: WireLabel | None = None


class _Run(Wire):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    app: str = Field("", validation_alias=AliasPath("app", "slug"))
    output: dict[str, object] = {}


class _Runs(Wire):
    check_runs: list[_Run]


class _Workflow(Wire):
    id: int


class _Workflows(Wire):
    workflow_runs: list[_Workflow]


class _Jobs(Wire):
    jobs: list[_Run]


class GitHub(GitHubLike):
    def __init__(self, service: Service, token: str) -> None:
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        super().__init__(service, headers, "x-access-token", token)

    def _me(self) -> Person | None:
        with suppress(Forbidden):  # An app's token, such as the one in Actions, has no user.
            return Person(self.client.get("/user", _User, "sign in").login)
        return None

    def _maintains(self, person: Person) -> bool:
        """The association is only a fallback: it misses private members, and includes those who may only read."""
        with suppress(NotFound, Forbidden):
            return self._may_push(person)
        return person.is_member

    def _may_label(self, person: Person) -> bool:
        """An event has no association to fall back on, so a token that may not ask is an error."""
        with suppress(NotFound):
            return self._may_push(person)
        return False

    def _comments(self, key: str) -> Iterator[RawComment]:
        comments = self.client.items(f"{self._repo}/issues/{key}/comments", _Comment, f"read the comments on {key}")
        return _raw_comments("comment", list(comments))

    def _with_label(self, label: str) -> Iterator[str]:
        query = {"state": "open", "sort": "created", "direction": "asc"} | ({} if "," in label else {"labels": label})
        for issue in self.client.items(f"{self._repo}/issues", WireIssue, f"list the issues of {self._project}", query):
            if issue.pull_request is None and label.lower() in issue.label_names:
                yield issue.number

    def _labeller(self, key: str, label: str) -> Person | None:
        who = None
        for event in self.client.items(f"{self._repo}/issues/{key}/events", _Event, f"read who labelled {key}"):
            if event.event == "labeled" and event.label and event.label.name.lower() == label.lower():
                who = Person(event.actor.login) if event.actor else None
        return who

    def _open_number(self, branch: str) -> int | None:
        query = {"state": "open", "head": f"{self._project.partition('/')[0]}:{branch}"}
        pulls = self.client.items(f"{self._repo}/pulls", WirePull, f"look for a pull request of {branch}", query)
        return next((pull.number for pull in pulls if pull.is_from(branch)), None)

    def _checks(self, pull: Pull) -> Iterator[Check]:
        commit, what = f"{self._repo}/commits/{pull.head}", f"read the checks of pull request {pull.number}"
        try:
            for runs in self.client.pages(f"{commit}/check-runs", _Runs, what, _LATEST):
                yield from map(_run_check, runs.check_runs)
        except Forbidden:  # A fine-grained token may have no way to the Checks API, and can still read Actions.
            yield from map(_run_check, self._jobs(pull, what))
        for page in self.client.pages(f"{commit}/status", WireStatuses, what, {"per_page": 100}):
            yield from (status.read() for status in page.statuses or ())

    def _jobs(self, pull: Pull, what: str) -> Iterator[_Run]:
        path = f"{self._repo}/actions/runs"
        for page in self.client.pages(path, _Workflows, what, {"head_sha": pull.head, "per_page": 100}):
            for workflow in page.workflow_runs:
                for jobs in self.client.pages(f"{path}/{workflow.id}/jobs", _Jobs, what, _LATEST):
                    yield from (job.model_copy(update={"app": _ACTIONS}) for job in jobs.jobs)

    def _log_path(self, pull: Pull, check: Check) -> str | None:
        kind, _, number = check.id.partition("-")
        return f"{self._repo}/actions/jobs/{number}/logs" if kind == "job" else None

    def _reviews(self, number: int) -> Iterator[RawComment]:
        path, what = f"{self._repo}/pulls/{number}", f"read the reviews of pull request {number}"
        reviews = list(self.client.items(f"{path}/reviews", _Comment, what))
        # The token's owner is shown their own drafts.
        void = {review.id for review in reviews if review.state in ("PENDING", "DISMISSED")}
        yield from _raw_comments("review", [review for review in reviews if review.id not in void])
        lines = self.client.items(f"{path}/comments", _Comment, what)
        yield from _raw_comments("line", [comment for comment in lines if comment.pull_request_review_id not in void])


def _run_check(run: _Run) -> Check:
    told = [run.conclusion, *(run.output.get(part) for part in ("title", "summary", "text"))]
    return Check(
        # A job of Actions has the id of its check run.
        id=f"{'job' if run.app == _ACTIONS else 'run'}-{run.id}",
        name=run.name,
        state=_CONCLUSIONS.get(run.conclusion, "failed") if run.status == "completed" else "pending",
        summary="\n".join(str(part) for part in told if part),
        url=run.html_url or "",
    )


def _raw_comments(kind: str, comments: list[_Comment]) -> Iterator[RawComment]:
    for each in comments:
        user, is_member = each.user, each.author_association in _MEMBERS
        by = Person(user.login, is_member=is_member, is_bot=user.type == "Bot") if user else NOBODY
        body = visible(each.body) or ("Changes requested." if each.state == "CHANGES_REQUESTED" else "")
        at = each.created_at or each.submitted_at or datetime.fromtimestamp(0)
        yield RawComment(f"{kind}-{each.id}", by, body, at, path=each.path, line=each.line or each.original_line)
