"""What the forges' stand-ins share: pull requests, checks, and a real repository behind `git http-backend`."""

import base64
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property

from tests.support.trackers.host import BOT, MAINTAINER
from tests.support.trackers.standin import Note, StandIn


@dataclass
class Report:
    id: int
    commit: str
    name: str
    state: str
    log: str | None
    description: str = ""


class ForgeStandIn(StandIn):
    def __init__(self, folder):
        super().__init__(folder)
        self.reports = {}

    @cached_property
    def git_url(self):
        path = self.folder / "forge" / f"{self.project}.git"
        self._git("init", "-q", "--bare", "--template=", "-b", "main", path)
        return str(path)

    def url_of(self, key):
        return f"{self.origin}/{self.project}/issues/{key}"

    def head(self, branch):
        found = self._git("-C", self.git_url, "rev-parse", "-q", "--verify", f"refs/heads/{branch}")
        return found.decode().strip() or None

    def pulls(self):
        return [(item.number, item.title, item.body) for item in self.items.values() if item.branch]

    def add_pull(self, branch, base="main", title="A change", body="", from_fork=False):
        """None if the branch has one open."""
        others = [item for item in self.items.values() if item.state == "open" and not item.from_fork]
        if not from_fork and any(item.branch == branch for item in others):
            return None
        item = self.item(self.issue(title, body, BOT))
        item.branch, item.base, item.from_fork = branch, base, from_fork
        return item

    def open_items(self, *, pulls):
        return [item for item in self.items.values() if item.state == "open" and bool(item.branch) == pulls]

    def edit_pull(self, number, body):
        self.item(number).body = body

    def merge(self, number):
        self.item(number).state = "merged"

    def review(self, number, body, by=MAINTAINER, path="README.md", line=1):
        self.item(number).reviews.append(Note(next(self.ids), by, body, path=path, line=line))

    def report(self, commit, name, state, log=None, description=""):
        self.reports[commit, name] = Report(next(self.ids), commit, name, state, log, description)

    def reports_on(self, commit):
        return [report for report in self.reports.values() if report.commit == commit]

    def log_of(self, job):
        return next((report.log for report in self.reports.values() if report.id == int(job)), None)

    def status(self, commit):
        report = self.reports.get((commit, "scarsd"))
        return report and (report.state, report.description)

    close_pull, say_on_pull, pull_comments = StandIn.close_issue, StandIn.say, StandIn.comments

    def dispatch(self, request):
        return (
            self._serve_git(request) if request.path.startswith(f"/{self.project}.git/") else super().dispatch(request)
        )

    def _serve_git(self, request):
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        token = self.token_in(basic.partition(":")[2])
        if token in (None, "expired"):
            return 401, b"", {"WWW-Authenticate": 'Basic realm="forge"'}
        if token == "reader" and "git-receive-pack" in f"{request.path}{request.query}":
            return 403, b"Write access to repository not granted.", {"Content-Type": "text/plain"}
        env = {
            "PATH_TRANSLATED": self.git_url + request.path.partition(".git")[2],
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": BOT,
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": f"service={request.query.get('service', '')}",
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        head, _, body = self._git("http-backend", content=request.content, **env).partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), body, headers

    def _git(self, *args, content=b"", **env):
        env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(["git", *args], input=content, env=env, capture_output=True, check=False).stdout
