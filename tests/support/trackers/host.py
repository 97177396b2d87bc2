"""What a test can do to a service, as its users would. `by` is MAINTAINER, STRANGER or BOT, whose token scarsd has.

Tickets
    issue(title, body, by, urgent) -> key      say(key, body, by)      comments(key) -> [text]
    label(key, name, by)      close_issue(key)      url_of(key)
Forges
    git_url      put(repo, branch, commit), as a person      head(branch) -> commit
    pulls() -> [(number, title, body)]      edit_pull(number, body)      close_pull(number)      merge(number)
    say_on_pull(number, body, by)      review(number, body, by, path, line)      pull_comments(number) -> [text]
    report(commit, name, state, log)      status(commit) -> scarsd's (state, description)
"""

from scarsd.contracts.settings import Service
from scarsd.trackers.services import open_forge, open_tracker

MAINTAINER, STRANGER, BOT = "maintainer", "stranger", "robot"
VARIABLE = "TRACKER_SECRET_FOR_TESTS"


class Host:
    kind: str
    url: str
    project: str
    git_url: str
    tokens: dict[str, str]
    """`good`, `expired`, and `reader`, which may not write."""

    @property
    def settings(self):
        return {"kind": self.kind, "url": self.url, "project": self.project, "token_env": VARIABLE}

    def attach(self, project, section="tracker", **more):
        project.configure(**{section: self.settings | more})
        project.env[VARIABLE] = self.tokens["good"]

    def connect(self, token="good", **more):
        """The adapter. It notes its waits in `waits`, and does not sleep."""
        service = Service(**self.settings | more)
        adapter = (open_forge if service.is_forge else open_tracker)(service, {VARIABLE: self.tokens[token]})
        adapter.waits = []
        adapter.client.sleep = adapter.waits.append
        return adapter

    def put(self, repo, branch, commit):
        repo.git("push", "-q", "--force", "--no-verify", self.git_url, f"{commit}:refs/heads/{branch}")
