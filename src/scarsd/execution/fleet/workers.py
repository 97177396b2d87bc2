"""A worker on a node, as the orchestrator sees it: a transcript that grows on this disk, and an ending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.dispatch import MissingEnd
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Role
from scarsd.contracts.text import printable
from scarsd.execution.concurrency import beside, in_thread
from scarsd.execution.executor import WorkerExit
from scarsd.execution.fleet.dispatcher import AttemptOrder, Dispatcher, failure_reason, node_of
from scarsd.execution.fleet.messages import AttemptResult, PayloadId
from scarsd.execution.fleet.transport import ORDER, REFUSAL, TRANSCRIPT, DamagedPayload, PayloadFiles, with_blobs
from scarsd.execution.local import worker_exit
from scarsd.storage.blobs import write_atomically
from scarsd.storage.dispatches import amend_dispatch
from scarsd.storage.locks import try_lock

_POLL_S, _LOCK_S, _START_S = 1, 0.1, 10


class AttemptLocks:
    """Lets one task of one process at a time collect an attempt. Later ones find the result on disk."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Path, trio.Lock] = WeakValueDictionary()

    def in_process(self, path: Path) -> trio.Lock:
        return self._locks.setdefault(path, trio.Lock())

    @asynccontextmanager
    async def across_processes(self, path: Path) -> AsyncIterator[None]:
        async with self.in_process(path):
            while (lock := try_lock(path)) is None:
                await trio.sleep(_LOCK_S)
            with lock:
                yield


class RemoteWorker:
    def __init__(self, dispatcher: Dispatcher, locks: AttemptLocks, record: Record) -> None:
        self._dispatcher, self._locks, self._record = dispatcher, locks, record
        self._files = dispatcher.repo.state.worker(record.id)

    async def wait(self) -> WorkerExit:
        files = self._files
        async with self._locks.across_processes(files.lock):
            if not self._dispatcher.record_dispatch(files.dispatch, self._record.id).over:
                await self._collect()
        return worker_exit(files)

    async def _send(self) -> None:
        record, blobs = self._record, self._dispatcher.repo.state.blobs

        def files() -> PayloadFiles:
            named = with_blobs(blobs, (record.prompt, record.brief, record.rubric, *record.pictures))
            return {ORDER: record.model_dump_json().encode(), **named}

        can_stop = record.job.role is not Role.CRITIC
        order = AttemptOrder("worker", files, (record.commit, record.base), can_stop)
        async with self._locks.in_process(self._files.dispatch):
            await self._dispatcher.send(self._files.dispatch, record.id, order)

    async def _collect(self) -> None:
        dispatcher = self._dispatcher
        await self._send()
        if dispatcher.record_dispatch(self._files.dispatch, self._record.id).over:
            return
        async with beside(self._follow), beside(dispatcher.watch_for_nodes):
            outcome = await dispatcher.result(self._record.id)
        try:
            absence = await self._take_answer(outcome.answer) if outcome.answer else await self._give_up(outcome)
        except DamagedPayload as error:
            absence = MissingEnd(reason=f"its answer was not accepted. {error}")
        self._conclude(node_of(outcome), absence)

    async def _follow(self) -> None:
        """Copy the transcript here as it grows, for `tail -f` and the live view. No decision rests on the copy."""
        mirrored = None
        while True:
            await trio.sleep(_POLL_S)
            with suppress(SetupError):
                if progress := await self._dispatcher.server.progress(self._record.id):
                    amend_dispatch(self._files.dispatch, node=printable(progress.node))
                    if progress.transcript and progress.transcript != mirrored:
                        await self._mirror(progress.transcript)
                        mirrored = progress.transcript

    async def _mirror(self, payload: PayloadId) -> None:
        content = (await self._dispatcher.receive(self._record.id, payload)).get(TRANSCRIPT, b"")
        path = self._files.transcript
        if len(content) > (path.stat().st_size if path.exists() else 0):
            await in_thread(write_atomically, path, content)

    async def _take_answer(self, payload: PayloadId) -> MissingEnd:
        files = await self._dispatcher.receive(self._record.id, payload)
        if REFUSAL in files:
            return MissingEnd(outcome="failed", reason=printable(files[REFUSAL].decode(errors="replace")))
        if TRANSCRIPT not in files:
            return MissingEnd(outcome="stopped", reason="it was stopped before it began")
        await in_thread(write_atomically, self._files.transcript, files[TRANSCRIPT])
        return MissingEnd()

    async def _give_up(self, outcome: AttemptResult) -> MissingEnd:
        """Fetch what the node last pushed, to charge the worker. It has no `end` line, so no result comes late."""
        if outcome.progress and outcome.progress.transcript:
            with suppress(DamagedPayload):
                await self._mirror(outcome.progress.transcript)
        reason = failure_reason(outcome, self._dispatcher.fleet)
        if outcome.how == "withdrawn":
            return MissingEnd(outcome="stopped", reason=reason)
        return MissingEnd(outcome="lost" if outcome.how == "lost" else "failed", reason=reason)

    def _conclude(self, node: str | None, absence: MissingEnd) -> None:
        amend_dispatch(self._files.dispatch, over=True, absence=absence, **({"node": node} if node else {}))
        self._dispatcher.finish(self._record.id)


class NewRemoteWorker(RemoteWorker):
    """A worker that has yet to be sent. It is no handle, since that of a critic offers only `wait`."""

    async def start(self) -> None:
        """Try briefly to send the worker, since a start cannot be interrupted. After an outage, `wait` sends it."""
        self._dispatcher.record_dispatch(self._files.dispatch, self._record.id)
        with trio.move_on_after(_START_S, shield=True):
            await self._send()


class StoppableRemoteWorker(RemoteWorker):
    """Any worker but a critic, which must always be left to finish."""

    async def stop(self) -> None:
        dispatcher, path, attempt = self._dispatcher, self._files.dispatch, self._record.id
        if (dispatch := dispatcher.record_dispatch(path, attempt)).over:
            return
        if not dispatch.sent and not await dispatcher.server.knows(attempt):
            reason = failure_reason(AttemptResult("withdrawn"), dispatcher.fleet)
            self._conclude(None, MissingEnd(outcome="stopped", reason=reason))
        # Signal even if it was not sent, since another task may be sending it at this moment.
        async with self._locks.in_process(path):
            await dispatcher.server.stop(attempt)
