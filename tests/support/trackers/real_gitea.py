"""A real Gitea on loopback, with every outside call turned off, and a project in it for each test."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx

from tests.support.programs import need
from tests.support.project import wait_for
from tests.support.trackers.github import WORDS
from tests.support.trackers.host import BOT, MAINTAINER, STRANGER, Host

PASSWORD = "made-up-password-5517"
SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_CHECK_PWN = false
[api]
MAX_RESPONSE_ITEMS = 3
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[federation]
ENABLED = false
[mailer]
ENABLED = false
[actions]
DEFAULT_ACTIONS_URL = self
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class GiteaServer:
    def __init__(self, url):
        self.url, self.projects = url, count(1)
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=60, trust_env=False)
        self.tokens = {}

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.http.get("/version").is_success
        return False

    def new_token(self, user, name, scopes):
        fields = {"name": name, "scopes": scopes}
        return (
            self.http.post(f"/users/{user}/tokens", json=fields, auth=(user, PASSWORD))
            .raise_for_status()
            .json()["sha1"]
        )

    def call(self, method, path, by=MAINTAINER, **fields):
        response = self.http.request(
            method, path, json=fields or None, headers={"Authorization": f"token {self.tokens[by]}"}
        )
        assert response.is_success, (method, path, response.status_code, response.text)
        return response.json() if response.content else None


@contextmanager
def running_gitea():
    program = need("gitea")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gitea-")))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = {"cwd": folder, "env": {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder)}}
        # Gitea does not run as root, and another user may not be able to reach the place where it is installed.
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        (folder / "app.ini").write_text(SETTINGS.format(user=user.pw_name, folder=folder, port=port))
        if not os.getuid():
            program = shutil.copy(program, folder)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)
        options["env"]["USER"] = user.pw_name
        command = [program, "--config", folder / "app.ini"]
        log = stack.enter_context((folder / "output.log").open("wb"))
        process = stack.enter_context(subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options))
        stack.callback(process.kill)
        server = GiteaServer(f"http://127.0.0.1:{port}")
        stack.callback(server.http.close)
        wait_for(lambda: process.poll() is not None or server.is_up())
        assert process.poll() is None, (folder / "output.log").read_text()
        for name in (MAINTAINER, STRANGER, BOT):
            account = ["--username", name, "--password", PASSWORD, "--email", f"{name}@example.org"]
            create = [*command, "admin", "user", "create", *account, "--must-change-password=false"]
            subprocess.run(create, check=True, stdout=log, **options)
            server.tokens[name] = server.new_token(name, "all", ["all"])
        # The least that the docs ask for.
        server.tokens["good"] = server.new_token(BOT, "good", ["write:issue", "write:repository", "read:user"])
        server.tokens["reader"] = server.new_token(BOT, "reader", ["read:issue", "read:repository"])
        yield server


class RealGitea(Host):
    """A new public project, which MAINTAINER owns and BOT may push to."""

    kind = "gitea"

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.project = f"{MAINTAINER}/shop{next(server.projects)}"
        self.tokens = {"good": server.tokens["good"], "reader": server.tokens["reader"], "expired": "0123abcd" * 5}
        self.git_url = f"{self.url}/{self.project}.git".replace("//", f"//{MAINTAINER}:{server.tokens[MAINTAINER]}@")
        server.call("POST", "/user/repos", name=self.project.partition("/")[2], default_branch="main")
        self.call("PUT", f"/collaborators/{BOT}", permission="write")
        self._labels = {}

    def call(self, method, path, by=MAINTAINER, **fields):
        return self.server.call(method, f"/repos/{self.project}{path}", by, **fields)

    def every(self, path):
        pages = (self.call("GET", f"{path}&page={page}") for page in count(1))
        return [row for page in iter(lambda: next(pages) or None, None) for row in page]

    def issue(self, title="A title", body="", by=MAINTAINER, urgent=False):
        key = str(self.call("POST", "/issues", by, title=title, body=body)["number"])
        if urgent:
            self.label(key, "Priority/Critical")
        return key

    def url_of(self, key):
        return f"{self.url}/{self.project}/issues/{key}"

    def say(self, key, body, by=MAINTAINER):
        self.call("POST", f"/issues/{key}/comments", by, body=body)

    def comments(self, key):
        return [comment["body"] for comment in self.call("GET", f"/issues/{key}/comments")]

    def label(self, key, name, by=MAINTAINER):
        if name not in self._labels:
            self._labels[name] = self.call("POST", "/labels", name=name, color="#336699")["id"]
        # A stranger can label only through an issue template, which the API lacks. The history comes out the same.
        if by == STRANGER:
            self.call("PUT", f"/collaborators/{STRANGER}", permission="write")
        self.call("POST", f"/issues/{key}/labels", by, labels=[self._labels[name]])
        if by == STRANGER:
            self.call("DELETE", f"/collaborators/{STRANGER}")

    def close_issue(self, key):
        self.call("PATCH", f"/issues/{key}", state="closed")

    def put(self, repo, branch, commit):
        super().put(repo, branch, commit)
        wait_for(lambda: not self.call("GET", "")["empty"])

    def head(self, branch):
        refs = self.call("GET", "/git/refs")
        return next((ref["object"]["sha"] for ref in refs if ref["ref"] == f"refs/heads/{branch}"), None)

    def pulls(self):
        return sorted((pull["number"], pull["title"], pull["body"]) for pull in self.every("/pulls?state=all"))

    def edit_pull(self, number, body):
        self.call("PATCH", f"/pulls/{number}", body=body)

    def merge(self, number):
        """Gitea refuses until it has checked for conflicts."""
        path, headers = (
            f"/repos/{self.project}/pulls/{number}/merge",
            {"Authorization": f"token {self.server.tokens[MAINTAINER]}"},
        )
        wait_for(lambda: self.server.http.post(path, json={"Do": "merge"}, headers=headers).is_success)

    def review(self, number, body, by=MAINTAINER, path="README.md", line=1):
        comments = [{"path": path, "body": body, "new_position": line}]
        self.call("POST", f"/pulls/{number}/reviews", by, event="COMMENT", comments=comments)

    def report(self, commit, name, state, log=None):
        """Only a runner can leave a log, so its end goes in the status's description."""
        self.call("POST", f"/statuses/{commit}", context=name, state=WORDS[state], description=(log or "")[-200:])

    def status(self, commit):
        states = {word: state for state, word in WORDS.items()}
        own = [each for each in self.every(f"/statuses/{commit}?sort=oldest") if each["context"] == "scarsd"]
        latest = max(own, key=lambda each: each["id"], default=None)
        return latest and (states[latest["status"]], latest["description"])

    close_pull, say_on_pull, pull_comments = close_issue, say, comments
