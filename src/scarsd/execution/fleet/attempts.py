"""What a node does with an attempt: fetch the order, hand it to the local executor, and push what comes of it."""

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
from scarsd.execution.fleet.messages import AttemptRequest, AttemptResult, Heartbeat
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
    """An attempt that this node has claimed. Temporal's thread reads `progress` and waits for `returned`."""

    call: AttemptRequest
    progress: Heartbeat
    stopped: trio.Event = field(default_factory=trio.Event)
    given_up: bool = False
    """Its workflow has ended without it, so nobody would accept its answer."""
    outcome: Future[AttemptResult] = field(default_factory=Future)


class AttemptRunner:
    def __init__(self, remote: GitTransport, executor: Executor, path: str, notify: Callable[[str], None]) -> None:
        self._repo, self._remote, self._executor, self._path, self._notify = remote.repo, remote, executor, path, notify
        self._probed: set[str] = set()

    async def perform(self, job: NodeTask) -> AttemptResult:
        try:
            files, commits = await self._work(job)
        except (SetupError, OSError) as error:
            if isinstance(error, DamagedPayload) and job.stopped.is_set():  # Its order was withdrawn with it.
                return AttemptResult("withdrawn", job.progress)
            self._notify(f"{job.call.attempt} cannot run here: {explain(error)}")
            # In a parcel like any answer, since it may quote a command's output.
            files, commits = {REFUSAL: storable(explain(error)).encode()}, []
        if job.given_up:
            return AttemptResult("lost", job.progress)
        if not files:
            return AttemptResult("withdrawn", job.progress)
        try:
            answer = await self._remote.send(_answer_ref(job), files, [*_synced(job), *commits])
        except (SetupError, OSError) as error:
            self._notify(f"{job.call.attempt} could not be handed in: {explain(error)}")
            return AttemptResult(
                "failed", job.progress, reason="its node could not push to fleet.remote, and has printed why"
            )
        return AttemptResult("answered", job.progress, answer)

    async def _work(self, job: NodeTask) -> tuple[PayloadFiles, list[str]]:
        call = job.call
        # Before anything that can fail. Refused now, it would go on spending beside the worker that replaces it.
        if call.kind == "worker" and (record := self._begun(call.attempt)):
            return await self._worker(job, record)
        if call.version != __version__:
            raise SetupError(f"It has scarsd {__version__}, and the orchestrator has {call.version}. Install the same.")
        files = await self._remote.receive(ref_of(call.origin, call.attempt, "order"), call.order)
        await in_thread(keep_blobs, self._repo.state.blobs, files)
        match call.kind:
            case "worker":
                return await self._worker(job, await self._local_order(Record, files))
            case "suite":
                return await self._run(job, self._executor.run_suite, await self._local_order(SuiteOrder, files)), []
            case "stage":
                return await self._run(job, self._executor.run_stage, await self._local_order(StageOrder, files)), []
            case _:
                assert_never(call.kind)

    def _begun(self, attempt: str) -> Record | None:
        """The record of a worker that this node has started, in this life or an earlier one."""
        files = self._repo.state.worker(attempt)
        with suppress(FileNotFoundError, ValueError):
            if files.transcript.exists() or is_held(files.lock):
                return Record.model_validate_json(files.record.read_bytes())
        return None

    async def _run(self, job: NodeTask, run: Callable[[T], Awaitable[SuiteRun | StageRun]], order: T) -> PayloadFiles:
        """No files, if it is stopped."""
        with trio.CancelScope() as scope:
            async with beside(lambda: _cancel_when(job.stopped, scope)):
                ran = await run(order)
            named = await in_thread(with_blobs, self._repo.state.blobs, blobs_of(ran))
            return {RESULT: ran.model_dump_json().encode(), **named}
        return {}

    async def _local_order(self, shape: type[Ordered], files: PayloadFiles) -> Ordered:
        """The order with this node's PATH, once its sandbox is known to work here."""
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

    async def _worker(self, job: NodeTask, record: Record) -> tuple[PayloadFiles, list[str]]:
        """A worker that this node started in an earlier life is adopted, as an orchestrator adopts its own."""
        transcript = self._repo.state.worker(record.id).transcript
        is_unwanted = job.given_up or (job.stopped.is_set() and job.call.stoppable)
        if is_unwanted and not self._begun(record.id):
            return {}, []
        await self._executor.start(record)
        handle = self._executor.attach(record)
        async with beside(lambda: _stop_when(job.stopped, handle)), beside(lambda: self._sync(job, transcript)):
            last = (await handle.wait()).last
        commits = [last.commit] if isinstance(last, End) and last.commit else []
        return {TRANSCRIPT: await in_thread(transcript.read_bytes)}, commits

    async def _sync(self, job: NodeTask, transcript: Path) -> None:
        """Each parcel is a child of the last, so that git sends only the new lines and the last one stays reachable."""
        size = 0
        while not job.given_up:
            await trio.sleep(_SYNC_S)
            with suppress(SetupError, OSError):
                if (now := transcript.stat().st_size) > size and not job.given_up:
                    lines = unfinished(await in_thread(transcript.read_bytes))
                    # Or a push that was left behind could land on top of the answer.
                    with trio.CancelScope(shield=True):
                        payload = await self._remote.send(_answer_ref(job), {TRANSCRIPT: lines}, _synced(job))
                        job.progress, size = replace(job.progress, transcript=payload), now


def unfinished(transcript: bytes) -> bytes:
    """The whole lines, short of the `end`. A result counts only if it comes back through the attempt's workflow."""
    whole = transcript[: transcript.rfind(b"\n") + 1]
    start = whole.rfind(b"\n", 0, -1) + 1
    with suppress(ValueError):
        if isinstance(parse_line(whole[start:]), End):
            return whole[:start]
    return whole


def _answer_ref(job: NodeTask) -> str:
    return ref_of(job.call.origin, job.call.attempt, "answer")


def _synced(job: NodeTask) -> list[str]:
    return [job.progress.transcript.commit] if job.progress.transcript else []


async def _stop_when(stopped: trio.Event, handle: Handle) -> None:
    await stopped.wait()
    if isinstance(handle, Stoppable):
        await handle.stop()


async def _cancel_when(stopped: trio.Event, scope: trio.CancelScope) -> None:
    await stopped.wait()
    scope.cancel()
