"""A shell in a checkout: the one way that a model's command or a project's tests are run."""

import os
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from scarsd.contracts.settings import Environment
from scarsd.workspace.git.checkouts import Checkout, Twin, lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox import service
from scarsd.workspace.sandbox.bare_shell import BareShell, Completed
from scarsd.workspace.sandbox.installations import Installation, SetupFailed, SetupRecipe
from scarsd.workspace.sandbox.process import Cancelled
from scarsd.workspace.sandbox.shared_paths import find_shared_paths, is_environment
from scarsd.workspace.sandbox.toolchains import path_folders

__all__ = ["Cancelled", "Completed", "Shell", "shell_at"]


class Shell(BareShell):
    """Commands get the shared paths, `sandbox.service`, and what `tests.setup` makes of the manifests as they are.

    Where the last two fail, a command still runs, since a worker needs commands to repair them. Its result says so.
    """

    def __init__(
        self, repo: Repository, checkout: Checkout, environment: Environment, twin: Twin | None = None
    ) -> None:
        service.require_private(environment.sandbox)
        # With tests.setup, a shared environment is only where it starts from.
        shares = find_shared_paths(repo, environment)
        shares = [share for share in shares if not (environment.tests.setup and is_environment(share.source))]
        super().__init__(repo, checkout, environment, shares, twin)
        self._repo, self._checkout, self._environment = repo, checkout, environment
        self._plain_variables = self._variables
        self._installation = Installation([], {})
        self._in_use = ExitStack()
        self._failure: SetupFailed | None = None
        # The first command runs it, since that can be cancelled. By then a file tool may have edited a manifest.
        self._pending = SetupRecipe(repo, checkout.commit, environment) if environment.tests.setup else None
        self._inputs = self._stamps(self._pending.inputs if self._pending else ())
        self.setup_key = self._pending.key if self._pending else None
        """Names what `tests.setup` makes of the checkout's commit."""
        self._service = environment.sandbox.service

    def __exit__(self, *_: object) -> None:
        with self._in_use:
            super().__exit__()

    def run(
        self,
        command: str,
        timeout_s: float,
        *,
        stdin: bytes = b"",
        limit: int = 20_000,
        cancel: threading.Event | None = None,
        listener: Callable[[bytes], None] | None = None,
    ) -> Completed:
        notice = self.keep_installed(cancel)
        completed = super().run(command, timeout_s, stdin=stdin, limit=limit, cancel=cancel, listener=listener)
        obstacle = str(self._failure) if self._failure else None
        if self._service and os.path.lexists(self.exchange / service.FAILED):
            obstacle = obstacle or "sandbox.service did not start"
        return replace(completed, output=notice + completed.output, obstacle=obstacle)

    def run_trusted(self, command: str, timeout_s: float, cancel: threading.Event | None) -> Completed:
        """Run a command and nothing of the commit's own: no service starts, and PATH leads to no tracked folder."""
        self.keep_installed(cancel)
        root, shared = self._repo.root, [self._repo.root / path for path in self._checkout.shared_paths]
        folders = [
            str(folder)
            for folder in path_folders(self._variables["PATH"])
            if not folder.is_relative_to(root) or any(map(folder.is_relative_to, shared))
        ]
        self._service = None
        try:
            return self.run(f"PATH={shlex.quote(os.pathsep.join(folders))}\n{command}", timeout_s, cancel=cancel)
        finally:
            self._service = self._environment.sandbox.service

    def touch(self, paths: Iterable[str]) -> None:
        # A manifest with a new time would look edited, and start tests.setup.
        super().touch(path for path in paths if path not in self._inputs)

    def _launch(self, arguments: list[str]) -> list[str]:
        return service.with_service(self._service, self.exchange_inside, arguments) if self._service else arguments

    def keep_installed(self, cancel: threading.Event | None = None) -> str:
        """Install for the manifests as they are now, and say what the reader of the next output should know."""
        notice = ""
        if self._pending:
            self._install(self._pending, cancel)
            self._pending = None
            notice = f"[{self._failure}]\n" if self._failure else ""
        changed = [path for path, stamp in self._inputs.items() if stamp != self._stamp(path)]
        if not changed:
            return notice
        commit = self._repo.candidate(self._checkout.snapshot(), self._checkout.commit)
        recipe = SetupRecipe(self._repo, commit, self._environment)
        self._install(recipe, cancel)
        self._inputs = self._stamps({*self._inputs, *recipe.inputs})
        if self._failure:
            return f"[{', '.join(changed)} changed, and {self._failure}]\n"
        # Without a network, a worker has no other way to bring a lock file up to date.
        for path, blob in self._installation.lock_files.items():
            with suppress(OSError):
                self.write_file(path, self._repo.state.setup_blobs.get(blob))
            self._inputs[path] = self._stamp(path)
        updated = "".join(
            f", and updated {path}" for path in (*self._installation.lock_files, *self._keep_new_go_sums())
        )
        return f"[{', '.join(changed)} changed, so tests.setup ran again{updated}]\n"

    def _keep_new_go_sums(self) -> list[str]:
        """Make a new `go.sum` a part of the change. A first dependency brings one, and nothing builds without it."""
        shares = self._installation.shares
        sums = [share for share in shares if share.place == "checkout" and share.path.name == "go.sum"]
        self._installation = replace(self._installation, shares=[share for share in shares if share not in sums])
        paths = [str(share.path) for share in sums]
        self._checkout.shared_paths.difference_update(paths)
        self._inputs |= self._stamps(paths)
        return paths

    def _install(self, recipe: SetupRecipe, cancel: threading.Event | None) -> None:
        try:
            installation = self._in_use.enter_context(recipe.installed(cancel))
        except SetupFailed as failure:
            self._failure = failure
        else:
            self._failure = None
            self._use(installation)

    def _use(self, new: Installation) -> None:
        # It may have been built from a commit that lacked a file which this one has.
        shares = [
            share
            for share in new.shares
            if share.place == "home" or is_environment(share.source) or not self._checkout.holds(share.path)
        ]
        self._backend.remove_shares([*self._installation.shares, *shares])
        self._backend.add_shares(shares)
        self._installation = replace(new, shares=shares)
        in_checkout = [share for share in shares if share.place == "checkout"]
        self._checkout.shared_paths.update(str(share.path) for share in in_checkout)
        programs = [
            f"{self.workdir}/{share.path}/{name}"
            for share in in_checkout
            for name in ("bin", ".bin")
            if len(share.path.parts) == 1 and is_environment(share.source) and (share.source / name).is_dir()
        ]
        self._variables = {**self._plain_variables, "PATH": os.pathsep.join([*programs, self._path])}
        if any((share.place, share.path) == ("home", Path(".cargo")) for share in shares):
            self._variables["CARGO_HOME"] = f"{self.home_inside}/.cargo"

    def _stamps(self, paths: Iterable[str]) -> dict[str, tuple[int, int] | None]:
        return {path: self._stamp(path) for path in sorted(paths)}

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = (self._checkout.folder / path).lstat()
        except OSError:
            return None
        return status.st_size, status.st_ctime_ns


@contextmanager
def shell_at(repo: Repository, commit: str, environment: Environment) -> Iterator[tuple[Checkout, Shell]]:
    """Give a clean checkout of a commit, with a shell in it."""
    confined = environment.sandbox.is_confined
    with lease(repo, commit, confined=confined) as checkout, Shell(repo, checkout, environment) as shell:
        yield checkout, shell
