"""The shapes and calls of GitHub's API that Gitea's copies."""

from urllib.parse import quote

from pydantic import AliasChoices, AliasPath, Field

from scarsd.trackers.adapters.client import Wire
from scarsd.trackers.adapters.forge import ForgeAdapter
from scarsd.trackers.adapters.tracker import Issue, priority_in
from scarsd.trackers.errors import NotFound
from scarsd.trackers.posts import Post, as_markdown
from scarsd.trackers.protocols import STATUS_NAME, Check, CheckState, Pull, State
from scarsd.trackers.trust import Person, visible

_STATUS_WORDS: dict[State, str] = {"pending": "pending", "passed": "success", "failed": "failure"}
_STATES: dict[str, State] = {"pending": "pending", "failure": "failed", "error": "failed"}


class WireLabel(Wire):
    name: str


class WireIssue(Wire):
    number: str
    title: str
    body: str | None = None
    state: str
    html_url: str = ""
    labels: list[WireLabel | str] | None = None
    pull_request: object = None

    @property
    def label_names(self) -> list[str]:
        return [(label if isinstance(label, str) else label.name).lower() for label in self.labels or ()]

    def read(self) -> Issue:
        if self.pull_request is not None:
            raise NotFound(f"{self.number} is a pull request, not a ticket. To prove its branch, use `scarsd check`.")
        return Issue(self.title, visible(self.body), self.html_url, self.state != "open", priority_in(self.label_names))


class WirePull(Wire):
    number: int
    html_url: str
    state: str
    body: str | None = None
    merged_at: str | None = None
    head: str = Field(validation_alias=AliasPath("head", "sha"))
    branch: str = Field(validation_alias=AliasPath("head", "ref"))
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    source: int | None = Field(None, validation_alias=AliasPath("head", "repo", "id"))
    target: int = Field(validation_alias=AliasPath("base", "repo", "id"))

    def is_from(self, branch: str) -> bool:
        return self.branch == branch and self.source == self.target

    def read(self) -> Pull:
        return Pull(
            number=self.number,
            url=self.html_url,
            state="open" if self.state == "open" else "merged" if self.merged_at else "closed",
            head=self.head,
            base=self.base,
        )


class _Repository(Wire):
    default_branch: str


class _Permission(Wire):
    permission: str


class _Status(Wire):
    id: int
    context: str
    state: str = Field(validation_alias=AliasChoices("status", "state"))  # Gitea's name for it, then GitHub's.
    description: str | None = None
    target_url: str | None = None

    def read(self) -> Check:
        # Gitea's Actions report a cancelled job as a failure, with these words.
        is_cancelled = self.description == "Has been cancelled"
        state: CheckState = "interrupted" if is_cancelled else _STATES.get(self.state, "passed")
        summary, url = self.description or "", self.target_url or ""
        return Check(id=f"status-{self.id}", name=self.context, state=state, summary=summary, url=url)


class WireStatuses(Wire):
    statuses: list[_Status] | None  # Gitea sends null for none.


class GitHubLike(ForgeAdapter):
    @property
    def _repo(self) -> str:
        return f"/repos/{self._project}"

    def default_branch(self) -> str:
        return self.client.get(self._repo, _Repository, f"find {self._project}").default_branch

    def pull(self, number: int) -> Pull:
        return self.client.get(f"{self._repo}/pulls/{number}", WirePull, f"read pull request {number}").read()

    def _issue(self, key: str) -> Issue:
        return self.client.get(f"{self._repo}/issues/{key}", WireIssue, f"read issue {key} of {self._project}").read()

    def _add_comment(self, key: str, post: Post) -> None:
        path = f"{self._repo}/issues/{key}/comments"
        self.client.request("POST", path, f"comment on {key}", body={"body": as_markdown(post)})

    def _create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        what = f"open a pull request of {branch} into {base}"
        return self.client.send("POST", f"{self._repo}/pulls", fields, WirePull, what).read()

    def _body(self, number: int) -> str:
        return self.client.get(f"{self._repo}/pulls/{number}", WirePull, f"read pull request {number}").body or ""

    def _set_body(self, number: int, body: str) -> Pull:
        what = f"update pull request {number}"
        return self.client.send("PATCH", f"{self._repo}/pulls/{number}", {"body": body}, WirePull, what).read()

    def _set_status(self, commit: str, state: State, description: str) -> None:
        fields = {"context": STATUS_NAME, "state": _STATUS_WORDS[state], "description": description}
        self.client.request("POST", f"{self._repo}/statuses/{commit}", "set a status", body=fields, repeatable=True)

    def _may_push(self, person: Person) -> bool:
        path = f"{self._repo}/collaborators/{quote(person.id, safe='')}/permission"
        granted = self.client.get(path, _Permission, f"ask whether {person.id} may push")
        return granted.permission in ("write", "maintain", "admin", "owner")
