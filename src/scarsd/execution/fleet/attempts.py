"""What a node does with an attempt: fetch the order, run it on the local executor, and push the answer."""

from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar, assert_never

import trio

from scarsd import __version__
from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Environment
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.contracts.text import storable
from scarsd.contracts.transcript import End, parse_line
from scarsd.execution.concurrency import beside, in_thread
from scarsd.execution.executor import Executor, Handle, Stoppable
from scarsd.execution.fleet.messages import AttemptRequest, AttemptResult, Heartbeat, PayloadId
from scarsd.execution.fleet.runs import blobs_of
from scarsd.execution.fleet.transport import (
    ORDER,
    REFUSAL,
    RESULT,
    TRANSCRIPT,
    DamagedPayload,
    GitTransport,
    PayloadFiles,
    keep_blobs,
    ref_of,
    with_blobs,
)
from scarsd.storage.locks import is_held
from scarsd.workspace.git.repository import GitError
from scarsd.workspace.runs.probe import probe_sandbox

T = TypeVar("T")
Ordered = TypeVar("Ordered", Record, SuiteOrder, StageOrder)
_SYNC_S = 1


@dataclass
class NodeTask:
    """An attempt that this node has claimed. Temporal's thread reads `progress` and waits for `outcome`."""

    call: AttemptRequest
    progress: Heartbeat
    stopped: trio.Event = field(default_factory=trio.Event)
    given_up: bool = False  # Its workflow has ended, so nobody would accept its answer.
    outcome: Future[AttemptResult] = field(default_factory=Future)


class AttemptRunner:
    def __init__(self, remote: GitTransport, executor: Executor, path: str, notify: Callable[[str], None]) -> None:
        self._repo, self._remote, self._executor, self._path, self._notify = remote.repo, remote, executor, path, notify
        self._probed: set[str] = set()

    async def perform(self, task: NodeTask) -> AttemptResult:
        try:
            files, commits = await self._work(task)
        except (SetupError, OSError) as error:
            if isinstance(error, DamagedPayload) and task.stopped.is_set():  # Its order was withdrawn with it.
                return AttemptResult("withdrawn", task.progress)
            self._notify(f"{task.call.attempt} cannot run here: {explain(error)}")
            # Sent through git and not Temporal, since it may quote a command's output.
            files, commits = {REFUSAL: storable(explain(error)).encode()}, []
        if task.given_up:
            return AttemptResult("lost", task.progress)
        if not files:
            return AttemptResult("withdrawn", task.progress)
        try:
            answer = await self._push(task, files, commits)
        except (SetupError, OSError) as error:
            self._notify(f"{task.call.attempt} could not be handed in: {explain(error)}")
            return AttemptResult(
                "failed", task.progress, reason="its node could not push to fleet.remote, and has printed why"
            )
        return AttemptResult("answered", task.progress, answer)

    async def _push(self, task: NodeTask, files: PayloadFiles, commits: list[str]) -> PayloadId:
        """Push to the attempt's answer ref, on top of the last transcript so that it stays reachable."""
        if task.progress.transcript:
            commits = [task.progress.transcript.commit, *commits]
        return await self._remote.send(ref_of(task.call.origin, task.call.attempt, "answer"), files, commits)

    async def _work(self, task: NodeTask) -> tuple[PayloadFiles, list[str]]:
        call = task.call
        # This comes first: a running worker that was refused would go on spending beside its replacement.
        if call.kind == "worker" and (record := self._begun(call.attempt)):
            return await self._worker(task, record)
        if call.version != __version__:
            raise SetupError(f"It has scarsd {__version__}, and the orchestrator has {call.version}. Install the same.")
        files = await self._remote.receive(ref_of(call.origin, call.attempt, "order"), call.order)
        await in_thread(keep_blobs, self._repo.state.blobs, files)
        match call.kind:
            case "worker":
                return await self._worker(task, await self._local_order(Record, files))
            case "suite":
                return await self._run(task, self._executor.run_suite, await self._local_order(SuiteOrder, files)), []
            case "stage":
                return await self._run(task, self._executor.run_stage, await self._local_order(StageOrder, files)), []
            case _:
                assert_never(call.kind)

    def _begun(self, attempt: str) -> Record | None:
        """Return the worker's record if this node has started it, even before the node was restarted."""
        files = self._repo.state.worker(attempt)
        with suppress(FileNotFoundError, ValueError):
            if files.transcript.exists() or is_held(files.lock):
                return Record.model_validate_json(files.record.read_bytes())
        return None

    async def _run(self, task: NodeTask, run: Callable[[T], Awaitable[SuiteRun | StageRun]], order: T) -> PayloadFiles:
        """Run a suite or a stage and return the files of its answer, or no files if it is stopped."""
        with trio.CancelScope() as scope:
            async with beside(lambda: _cancel_when(task.stopped, scope)):
                ran = await run(order)
            named = await in_thread(with_blobs, self._repo.state.blobs, blobs_of(ran))
            return {RESULT: ran.model_dump_json().encode(), **named}
        return {}

    async def _local_order(self, shape: type[Ordered], files: PayloadFiles) -> Ordered:
        """Parse the order, give it this node's PATH, and check that its sandbox works here."""
        try:
            order = shape.model_validate_json(files[ORDER])
        except (KeyError, ValueError):
            raise SetupError("It cannot read the order. Install the orchestrator's build of scarsd.") from None
        environment = order.environment.model_copy(update={"path": self._path})
        await in_thread(self._prepare, order.commit, environment)
        return order.model_copy(update={"environment": environment})

    def _prepare(self, commit: str, environment: Environment) -> None:
        if (key := environment.model_dump_json()) not in self._probed:
            probe_sandbox(self._repo, environment)
            self._probed.add(key)
        # A fetch leaves out only what a ref reaches, and nobody pulls this clone's branches.
        with suppress(GitError):
            self._repo.keep("fleet/latest", commit)

    async def _worker(self, task: NodeTask, record: Record) -> tuple[PayloadFiles, list[str]]:
        """Run a worker to its end. One that this node started before a restart is adopted, not started again."""
        transcript = self._repo.state.worker(record.id).transcript
        is_unwanted = task.given_up or (task.stopped.is_set() and task.call.stoppable)
        if is_unwanted and not self._begun(record.id):
            return {}, []
        await self._executor.start(record)
        handle = self._executor.attach(record)
        async with beside(lambda: _stop_when(task.stopped, handle)), beside(lambda: self._sync(task, transcript)):
            last = (await handle.wait()).last
        commits = [last.commit] if isinstance(last, End) and last.commit else []
        return {TRANSCRIPT: await in_thread(transcript.read_bytes)}, commits

    async def _sync(self, task: NodeTask, transcript: Path) -> None:
        """Push the transcript as it grows. Each commit is a child of the last, so git sends only the new lines."""
        size = 0
        while not task.given_up:
            await trio.sleep(_SYNC_S)
            with suppress(SetupError, OSError):
                if (now := transcript.stat().st_size) > size and not task.given_up:
                    lines = unfinished(await in_thread(transcript.read_bytes))
                    # Shielded, because an abandoned push could later overwrite the answer.
                    with trio.CancelScope(shield=True):
                        payload = await self._push(task, {TRANSCRIPT: lines}, [])
                        task.progress, size = replace(task.progress, transcript=payload), now


def unfinished(transcript: bytes) -> bytes:
    """Return the complete lines without the `end` line, since a result counts only if the workflow returns it."""
    whole = transcript[: transcript.rfind(b"\n") + 1]
    start = whole.rfind(b"\n", 0, -1) + 1
    with suppress(ValueError):
        if isinstance(parse_line(whole[start:]), End):
            return whole[:start]
    return whole


async def _stop_when(stopped: trio.Event, handle: Handle) -> None:
    await stopped.wait()
    if isinstance(handle, Stoppable):
        await handle.stop()


async def _cancel_when(stopped: trio.Event, scope: trio.CancelScope) -> None:
    await stopped.wait()
    scope.cancel()
