"""A worker on a node, as the orchestrator sees it: a transcript that grows on this disk, and an ending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.dispatch import Absence
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Role
from scarsd.contracts.text import printable
from scarsd.execution.concurrency import beside, in_thread
from scarsd.execution.executor import WorkerExit
from scarsd.execution.fleet.courier import Courier, Order, node_of, why_unanswered
from scarsd.execution.fleet.messages import Return, Seal
from scarsd.execution.fleet.parcels import ORDER, REFUSAL, TRANSCRIPT, Damaged, Files, with_blobs
from scarsd.execution.local import worker_exit
from scarsd.storage.blobs import write_atomically
from scarsd.storage.dispatches import amend_dispatch
from scarsd.storage.locks import try_lock

_LOOK_S, _LOCK_S, _START_S = 1, 0.1, 10


class Turns:
    """Lets one task of one process at a time see an attempt back. Those who come later find the result on disk."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Path, trio.Lock] = WeakValueDictionary()

    def here(self, path: Path) -> trio.Lock:
        return self._locks.setdefault(path, trio.Lock())

    @asynccontextmanager
    async def anywhere(self, path: Path) -> AsyncIterator[None]:
        async with self.here(path):
            while (lock := try_lock(path)) is None:
                await trio.sleep(_LOCK_S)
            with lock:
                yield


class RemoteWorker:
    def __init__(self, courier: Courier, turns: Turns, record: Record) -> None:
        self._courier, self._turns, self._record = courier, turns, record
        self._files = courier.repo.state.worker(record.id)

    async def start(self) -> None:
        """A start cannot be interrupted, so it does not sit out an outage. `wait` sends what this could not."""
        self._courier.note(self._files.dispatch, self._record.id)
        with trio.move_on_after(_START_S, shield=True):
            await self._send()

    async def wait(self) -> WorkerExit:
        files = self._files
        async with self._turns.anywhere(files.lock):
            if not self._courier.note(files.dispatch, self._record.id).over:
                await self._see_back()
        return worker_exit(files)

    async def stop(self) -> None:
        courier, path, attempt = self._courier, self._files.dispatch, self._record.id
        if (dispatch := courier.note(path, attempt)).over:
            return
        if not dispatch.sent and not await courier.server.knows(attempt):
            self._conclude(None, Absence(outcome="stopped", reason=why_unanswered(Return("withdrawn"), courier.fleet)))
        # Either way, since another task may be sending it at this moment.
        async with self._turns.here(path):
            await courier.server.stop(attempt)

    async def _send(self) -> None:
        record, blobs = self._record, self._courier.repo.state.blobs

        def files() -> Files:
            named = with_blobs(blobs, (record.prompt, record.brief, record.rubric))
            return {ORDER: record.model_dump_json().encode(), **named}

        order = Order("worker", files, (record.commit, record.base), stoppable=record.job.role is not Role.CRITIC)
        async with self._turns.here(self._files.dispatch):
            await self._courier.send(self._files.dispatch, record.id, order)

    async def _see_back(self) -> None:
        courier = self._courier
        await self._send()
        if courier.note(self._files.dispatch, self._record.id).over:
            return
        async with beside(self._follow), beside(courier.watch_for_nodes):
            returned = await courier.ending(self._record.id)
        try:
            absence = await self._take_answer(returned.answer) if returned.answer else await self._give_up(returned)
        except Damaged as error:
            absence = Absence(reason=f"its answer was not accepted. {error}")
        self._conclude(node_of(returned), absence)

    async def _follow(self) -> None:
        """Mirror the transcript, for `tail -f` and the live view. Nothing that is decided rests on it."""
        mirrored = None
        while True:
            await trio.sleep(_LOOK_S)
            with suppress(SetupError):
                if progress := await self._courier.server.progress(self._record.id):
                    amend_dispatch(self._files.dispatch, node=printable(progress.node))
                    if progress.transcript and progress.transcript != mirrored:
                        await self._mirror(progress.transcript)
                        mirrored = progress.transcript

    async def _mirror(self, seal: Seal) -> None:
        content = (await self._courier.receive(self._record.id, seal)).get(TRANSCRIPT, b"")
        path = self._files.transcript
        if len(content) > (path.stat().st_size if path.exists() else 0):
            await in_thread(write_atomically, path, content)

    async def _take_answer(self, seal: Seal) -> Absence:
        files = await self._courier.receive(self._record.id, seal)
        if REFUSAL in files:
            return Absence(outcome="failed", reason=printable(files[REFUSAL].decode(errors="replace")))
        if TRANSCRIPT not in files:
            return Absence(outcome="stopped", reason="it was stopped before it began")
        await in_thread(write_atomically, self._files.transcript, files[TRANSCRIPT])
        return Absence()

    async def _give_up(self, returned: Return) -> Absence:
        """It is charged from what its node had synced. That never includes an `end` line, so no result comes late."""
        if returned.progress and returned.progress.transcript:
            with suppress(Damaged):
                await self._mirror(returned.progress.transcript)
        reason = why_unanswered(returned, self._courier.fleet)
        if returned.how == "withdrawn":
            return Absence(outcome="stopped", reason=reason)
        return Absence(outcome="lost" if returned.how == "lost" else "failed", reason=reason)

    def _conclude(self, node: str | None, absence: Absence) -> None:
        amend_dispatch(self._files.dispatch, over=True, absence=absence, **({"node": node} if node else {}))
        self._courier.finish(self._record.id)
