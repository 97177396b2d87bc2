"""Starts and talks to the zygote: a process that has imported litellm, and forks a worker on request."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import trio

from scarsd.contracts.base import SetupError
from scarsd.execution.environment import worker_environment
from scarsd.storage.log import log


class Zygote:
    def __init__(self, errors: Path, folder: Path) -> None:
        """Workers do not get the tokens that are named in the settings of the repository at `folder`."""
        self._errors, self._folder = errors, folder
        self._process: subprocess.Popen[bytes] | None = None
        self._warm = False
        self._lock = trio.Lock()

    def spawn(self) -> subprocess.Popen[bytes]:
        """Begin the slow import, unless a living zygote has. A dead one is replaced."""
        if self._process is None or self._process.poll() is not None:
            self.close()
            with self._errors.open("ab") as errors:
                # Its own session, so that no Ctrl-C meant for the orchestrator reaches it or its workers.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "scarsd.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    cwd="/",
                    env=worker_environment(self._folder),
                    bufsize=0,
                    start_new_session=True,
                )
        return self._process

    async def ready(self) -> None:
        async with self._lock:
            await self._warmed()

    async def fork(self, repository: Path, worker: str) -> None:
        """Return once the worker holds its lock."""
        request = json.dumps({"repository": str(repository), "worker": worker}).encode() + b"\n"
        async with self._lock:
            for _ in range(2):
                process = await self._warmed()
                assert process.stdin
                # A reply that was left unread would be taken for the next one.
                with trio.CancelScope(shield=True), suppress(BrokenPipeError):
                    process.stdin.write(request)
                    if await _read_line(process):
                        return
                self.close()
        raise self._broken()

    def close(self) -> None:
        """Kill the zygote. Workers have sessions of their own, and go on without it."""
        if self._process:
            with self._process:
                self._process.kill()
        self._process, self._warm = None, False

    async def _warmed(self) -> subprocess.Popen[bytes]:
        for _ in range(2):  # If one is killed during its import, another may still work.
            process = self.spawn()
            if not self._warm:
                # Not in `spawn`, which may come before the log has a file.
                log("waiting for the zygote", pid=process.pid)
                self._warm = bool(await _read_line(process))
            if self._warm:
                return process
            self.close()
        raise self._broken()

    def _broken(self) -> SetupError:
        return SetupError(f"Workers cannot be started. See the end of {self._errors}, or reinstall scarsd.")


async def _read_line(process: subprocess.Popen[bytes]) -> bytes:
    assert process.stdout
    await trio.lowlevel.wait_readable(process.stdout)
    return process.stdout.readline()
