"""A job's own shell, and a second one on the base commit, for running one command on the new code and the old."""

import math
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Self

from scarsd.contracts.settings import Environment
from scarsd.workspace.git.checkouts import Checkout, lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.shell import Completed, Shell

# File times come from a clock that lags by up to one tick of the kernel.
_TICK_S = 0.02


class TwoShells:
    """The two shells see their checkouts at one path, and share /tmp. Each has its own home, for tools' caches."""

    def __init__(
        self, repo: Repository, checkout: Checkout, base: str, environment: Environment, *, history: bool = False
    ) -> None:
        self._repo, self._checkout, self._environment = repo, checkout, environment
        self._base_commit, self._history = base, history
        self._opened = ExitStack()
        self.own = Shell(repo, checkout, environment)
        self._last_used = self.own
        self._last_ended = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A command may have wrecked the base's checkout, and the job's result does not depend on it.
        with self.own, suppress(OSError):
            self._opened.close()

    def run(self, command: str, timeout_s: float, *, limit: int, on_base: bool) -> Completed:
        shell = self._base[1] if on_base else self.own
        if shell is not self._last_used:
            self._outdate_builds(shell)
            self._last_used = shell
        completed = shell.run(command, timeout_s, limit=limit)
        self._last_ended = time.time()
        return completed

    @cached_property
    def _base(self) -> tuple[Checkout, Shell]:
        with ExitStack() as stack:
            confined = self._environment.sandbox.is_confined
            checkout = stack.enter_context(
                lease(self._repo, self._base_commit, history=self._history, confined=confined)
            )
            shell = stack.enter_context(Shell(self._repo, checkout, self._environment, self.own.as_twin))
            self._opened = stack.pop_all()
        return checkout, shell

    def _outdate_builds(self, shell: Shell) -> None:
        """Make the files that differ newer than anything that the other shell has built in /tmp.

        Cargo, make and Python's bytecode go by a source's path and time, so they would reuse the other side's build.
        Python compares whole seconds.
        """
        if changes := self._repo.changes(self._base[0].snapshot(), self._checkout.snapshot()):
            time.sleep(min(1, max(0, math.ceil(self._last_ended) - time.time())) + _TICK_S)
            shell.touch(change.path for change in changes)
