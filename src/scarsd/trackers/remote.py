"""Pushing and fetching with git. The token is in git's environment only: on no command line, and in no file."""

import base64
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from scarsd.contracts.base import digest
from scarsd.contracts.settings import Service
from scarsd.contracts.text import printable
from scarsd.storage.locks import held
from scarsd.trackers import errors
from scarsd.workspace.git.program import run_git
from scarsd.workspace.git.repository import Repository

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")


def basic_credentials(user_and_password: str) -> str:
    return base64.b64encode(user_and_password.encode()).decode()


@dataclass(frozen=True)
class Remote:
    url: str
    credentials: str = field(repr=False)
    service: Service
    hide: Callable[[str], str] = field(repr=False)

    def push(self, repo: Repository, branch: str, commit: str, last_pushed: str | None) -> None:
        # An empty source would delete the branch, and a name could move between the check and the push.
        if not all(map(_COMMIT.fullmatch, (commit, last_pushed or commit))):
            raise ValueError("a push takes whole commit ids")
        ref = f"refs/heads/{branch}"
        # The forge compares and swaps, so a commit that a person pushes at the last moment is safe too.
        output = self._git(repo, *_PUSH, f"--force-with-lease={ref}:{last_pushed or ''}", self.url, f"{commit}:{ref}")
        if output is None:
            return
        if re.search("stale info|cannot lock ref.* but expected|incorrect old value|reference already exists", output):
            change = f"is no longer at {last_pushed[:12]}, where scarsd left it" if last_pushed else "exists already"
            raise errors.BranchMoved(
                f"The branch {branch} on {self.service.title} {change}, so nothing was pushed. "
                "scarsd overwrites nobody's commits: carry on by hand, or rename that branch."
            )
        raise self._error(f"push {branch}", output)

    def check_push(self, repo: Repository, branch: str, commit: str) -> None:
        if output := self._git(repo, *_PUSH, "--dry-run", self.url, f"+{commit}:refs/heads/{branch}"):
            raise self._error(f"push {branch}", output)

    def fetch(self, repo: Repository, branch: str) -> str | None:
        # Not by name: `a` and `a/b` can follow each other on the forge, and cannot both be refs here.
        kept = f"refs/scarsd/fetched/{digest(branch)[:16]}"
        # Two fetches of one branch would fight over its ref.
        with held(repo.state.folder / "locks" / f"{digest(branch)[:16]}.fetch"):
            if (output := self._git(repo, *_FETCH, self.url, f"+refs/heads/{branch}:{kept}")) is None:
                return repo.resolve(kept)
        if "couldn't find remote ref" in output:
            return None
        raise self._error(f"fetch {branch}", output)

    def _git(self, repo: Repository, *args: str) -> str | None:
        """Run git with the token, and return its output if it failed. `run_git` turns hooks off."""
        http = f"http.{self.url}"
        config = [
            (f"{http}.extraHeader", ""),  # Drops a header that a CI checkout left in the repository's settings.
            (f"{http}.extraHeader", f"Authorization: Basic {self.credentials}"),
            (f"{http}.followRedirects", "false"),  # Git would send the header on to wherever it was led.
            (f"{http}.lowSpeedLimit", "1"),
            (f"{http}.lowSpeedTime", "120"),
            ("credential.helper", ""),
            ("push.pushOption", ""),  # A person's own can tell GitLab to merge, or to skip CI.
        ]
        env = {name: value for name, value in os.environ.items() if name.startswith(("GIT_SSL_", "GIT_PROXY_SSL_"))}
        env |= {"GIT_CONFIG_COUNT": str(len(config)), "GIT_ASKPASS": ""}
        for index, (key, value) in enumerate(config):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        done = run_git(repo.root, args, env=env, accept=range(-64, 256))
        return self.hide((done.stdout + done.stderr).decode(errors="replace")) if done.returncode else None

    def _error(self, what: str, output: str) -> errors.ServiceError:
        start, variable = f"Could not {what} at {self.url}:", self.service.token_env
        reason = " ".join(printable(output).split())[-600:].rstrip(".")
        if re.search("could not read Username|Authentication failed|error: 401", output):
            return errors.BadToken(f"{start} the token in {variable} has expired or is not valid. Export a new one.")
        if "error: 403" in output:
            return errors.Forbidden(
                f"{start} {reason}. The token in {variable} lacks a permission. Let it write the code."
            )
        if re.search("repository .* not found|error: 30[0-9]", output):
            return errors.NotFound(
                f"{start} it has moved, or the token in {variable} may not see it. Check the project."
            )
        if re.search("unable to access.*certificate", output):
            remedy = "If your company signs its own, set GIT_SSL_CAINFO to a PEM file that holds its authority."
            return errors.ServiceError(f"{start} {reason}. {remedy}")
        if re.search("unable to access|RPC failed|hung up", output) and "rejected" not in output:
            return errors.Unavailable(f"{start} {reason}. Try again later.")
        return errors.RequestRejected(f"{start} {reason}.")
