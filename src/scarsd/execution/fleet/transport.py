"""Carrying files and commits through a git remote.

A payload is a commit whose tree holds the files and whose parents are the commits that must go with them. It is
pushed to a ref of its own outside refs/heads, which no ordinary clone fetches. Only its id travels through Temporal.
"""

import io
import os
import re
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import trio

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.text import printable
from scarsd.execution.concurrency import in_abandoned_thread, in_thread
from scarsd.execution.fleet.messages import PayloadId
from scarsd.storage.blobs import Blobs, write_atomically
from scarsd.storage.locks import held
from scarsd.workspace.git.program import run_git, split_names
from scarsd.workspace.git.repository import GitError, Repository

T = TypeVar("T")
PayloadFiles = dict[str, bytes]
Direction = Literal["order", "answer"]
ORDER, RESULT, TRANSCRIPT, REFUSAL = "order.json", "result.json", "transcript.jsonl", "refusal.txt"
_PREFIX = "refs/scarsd-fleet"
_BLOB = "blobs/"
_TRANSFER_S, _SHORT_REQUEST_S = 900, 20
_CREDENTIAL_VARIABLES = ("GIT_ASKPASS", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL")
_PUSH = ("push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class RemoteError(SetupError):
    """The remote did not answer or refused the request. Trying again may help."""


class DamagedPayload(SetupError):
    """A payload is gone from the remote, or does not match its digest."""


def ref_of(origin: str, attempt: str, direction: Direction) -> str:
    return f"{_PREFIX}/{origin}/{attempt}.{direction}"


def clone_id(path: Path) -> str:
    """Return this clone's random id, made on first use. Host names are neither unique nor tied to a disk."""
    with held(path.with_suffix(".lock")):
        if not path.exists():
            write_atomically(path, secrets.token_hex(6).encode())
        return path.read_text().strip()


def with_blobs(blobs: Blobs, names: Iterable[str | None]) -> PayloadFiles:
    return {_BLOB + name: blobs.get(name) for name in names if name}


def keep_blobs(blobs: Blobs, files: PayloadFiles) -> set[str]:
    """Store each blob under the digest of what arrived, whatever it was called, and return those digests."""
    return {blobs.put(content) for name, content in files.items() if name.startswith(_BLOB)}


@dataclass(frozen=True)
class GitTransport:
    """Pushes and fetches payloads. A transfer that hangs is abandoned on a stop, and its ref is deleted later."""

    repo: Repository
    address: str
    retry_s: float  # How long a transfer is tried again.

    async def send(self, ref: str, files: PayloadFiles, commits: Collection[str] = ()) -> PayloadId:
        commit = await in_thread(self._commit, files, commits)
        await self._retrying(lambda: self._git(*_PUSH, self.address, f"+{commit}:{ref}"))
        return PayloadId(commit, _digest(files))

    async def receive(self, ref: str, payload: PayloadId) -> PayloadFiles:
        """Fetch a payload and return its files. Its commits are in the repository afterwards."""
        await self._retrying(lambda: self._git(*_FETCH, "--refmap=", self.address, ref))
        return await in_thread(self._read_commit, payload)

    async def attempts(self, origin: str) -> dict[str, str]:
        """Map each of a clone's refs on the remote to the attempt that it belongs to."""
        prefix = f"{_PREFIX}/{origin}/"
        listing = await in_abandoned_thread(
            lambda: self._git("ls-remote", self.address, f"{prefix}*", timeout_s=_SHORT_REQUEST_S)
        )
        refs = (line.partition("\t")[2] for line in listing.decode(errors="replace").splitlines())
        return {ref: ref.removeprefix(prefix).rpartition(".")[0] for ref in refs if ref.startswith(prefix)}

    async def delete(self, refs: Collection[str]) -> None:
        if refs:
            await in_abandoned_thread(lambda: self._git(*_PUSH, self.address, *(f":{ref}" for ref in refs)))

    async def check_access(self, origin: str) -> None:
        """Push a ref and delete it, since being able to read says nothing of being allowed to."""
        ref = ref_of(origin, f"trial-{secrets.token_hex(4)}", "order")
        commit = await in_thread(self._commit, {"trial": b""}, ())
        await in_abandoned_thread(
            lambda: self._git(*_PUSH, self.address, f"{commit}:{ref}", timeout_s=_SHORT_REQUEST_S)
        )
        await self.delete([ref])

    def _commit(self, files: PayloadFiles, commits: Collection[str]) -> str:
        """Commit the files with one git process, leaving no ref behind. The same payload gives the same commit."""
        parents = [f"{'merge' if index else 'from'} {commit}\n" for index, commit in enumerate(dict.fromkeys(commits))]
        head = f"commit {_PREFIX}/wrapping\nmark :1\ncommitter scarsd <scarsd@localhost> 946684800 +0000\ndata 0\n"
        stream = [f"{head}{''.join(parents)}deleteall\n".encode()]
        for name, content in files.items():
            stream += [f"M 644 inline {name}\ndata {len(content)}\n".encode(), content, b"\n"]
        stream.append(f"\nget-mark :1\nreset {_PREFIX}/wrapping\n".encode())
        return self.repo.git("fast-import", "--quiet", input=b"".join(stream)).decode().strip()

    def _read_commit(self, payload: PayloadId) -> PayloadFiles:
        damaged = DamagedPayload(f"What came through {self.address} does not match its digest.")
        if not re.fullmatch("[0-9a-f]{40,64}", payload.commit):
            raise damaged
        try:
            listing = split_names(self.repo.git("ls-tree", "-r", "-z", payload.commit))
            ids = {name: header.split()[2] for header, name in (entry.split("\t", 1) for entry in listing)}
            batch = io.BytesIO(self.repo.git("cat-file", "--batch", input="\n".join(ids.values()).encode()))
            files = {name: batch.read(int(batch.readline().split()[-1]) + 1)[:-1] for name in ids}
        except (GitError, ValueError):
            raise damaged from None
        if _digest(files) != payload.digest:
            raise damaged
        return files

    def _git(self, *args: str, timeout_s: float = _TRANSFER_S) -> bytes:
        env = {name: value for name, value in os.environ.items() if name.startswith(_CREDENTIAL_VARIABLES)}
        try:
            return run_git(self.repo.root, args, env=env, timeout_s=timeout_s).stdout
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                raise DamagedPayload(f"Its files are no longer on {self.address}.") from None
            message = " ".join(printable(str(error)).partition("\n\n")[0].split())[:400].rstrip(".")
            raise RemoteError(
                f"The remote {self.address} cannot be used ({message}). Check fleet.remote, "
                f"and that this machine can push and delete refs under {_PREFIX}/ there without a prompt."
            ) from None

    async def _retrying(self, transfer: Callable[[], T]) -> T:
        deadline, pause = trio.current_time() + self.retry_s, 0.1
        while True:
            try:
                return await in_abandoned_thread(transfer)
            except RemoteError:
                if trio.current_time() > deadline:
                    raise
            await trio.sleep(pause := min(2 * pause, 5))


def _digest(files: Mapping[str, bytes]) -> str:
    return digest(ascii(sorted((name, digest(content)) for name, content in files.items())))
