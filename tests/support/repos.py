"""Throwaway git repositories."""

import os
import subprocess
import sys
from pathlib import Path

from scarsd.contracts import settings
from scarsd.workspace.git.repository import Repository

PATH = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"


class Repo:
    """A repository on `main`, whose first commit holds `files`. A file is text, bytes, or None to delete it."""

    def __init__(self, root, files=None):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        self.git("init", "-q", "-b", "main", "--template=")
        with (self.root / ".git/config").open("a") as config:
            config.write("[user]\nname = Test\nemail = test@example.org\n")
        self.repository = Repository(self.root, self.root / ".git")
        self.base = self.commit({"README.md": "A project.\n"} if files is None else files, "Start")

    def git(self, *args):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *args], cwd=self.root, env=env, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        write_files(self.root, files)

    def commit(self, files, message="Change"):
        """Write and commit these files alone, and return the commit's id."""
        self.write(files)
        if files:
            self.git("update-index", "--add", "--remove", "--replace", "--", *files)
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def environment(tests=None, path=PATH, **sandbox):
    """An Environment whose `python` is the one that runs these tests."""
    return settings.Environment(
        tests=tests or settings.Tests(), sandbox=settings.Sandbox(**{"share": (), **sandbox}), path=path
    )
