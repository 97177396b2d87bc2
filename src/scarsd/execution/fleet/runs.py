"""Suites and stages on nodes. A suite is asked for once, whichever tickets want it and whichever node has it cached."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import trio

from scarsd.contracts.base import Frozen, SetupError, digest
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.contracts.text import printable
from scarsd.execution.concurrency import beside, in_thread
from scarsd.execution.fleet.courier import Courier, Order, node_of, why_unanswered
from scarsd.execution.fleet.messages import Kind, Listener, Return
from scarsd.execution.fleet.parcels import ORDER, REFUSAL, RESULT, Damaged, keep_blobs
from scarsd.execution.fleet.workers import Turns
from scarsd.storage.blobs import write_atomically
from scarsd.storage.dispatches import read_dispatch
from scarsd.workspace.runs.suite import is_reusable

R = TypeVar("R", SuiteRun, StageRun)
Asked = SuiteOrder | StageOrder
_TRIES = 3
_WITHDRAW_S = 3


class _Kept(Frozen):
    """A result holds while the process that made it lives. What else a node has installed cannot be seen from here."""

    run: SuiteRun
    by: Listener


def blobs_of(run: SuiteRun | StageRun) -> list[str]:
    return [name for name in (run.report, run.output, *(run.raw if isinstance(run, SuiteRun) else ())) if name]


class Runs:
    def __init__(self, courier: Courier, turns: Turns) -> None:
        self._courier, self._turns, self._state = courier, turns, courier.repo.state

    async def suite(self, order: SuiteOrder) -> SuiteRun:
        name = self._name("suite", order)
        entry = self._state.run_dispatch(name).with_suffix(".result")
        async with self._turns.anywhere(entry.with_suffix(".lock")):
            with suppress(FileNotFoundError, ValueError):
                kept = _Kept.model_validate_json(entry.read_bytes())
                is_good = is_reusable(kept.run, entry.stat().st_mtime, order, self._state.blobs)
                if is_good and kept.by in await self._courier.listeners():
                    return kept.run
            run, by = await self._obtain("suite", order, SuiteRun, name)
            await in_thread(write_atomically, entry, _Kept(run=run, by=by).model_dump_json().encode())
            return run

    async def stage(self, order: StageOrder) -> StageRun:
        """Never kept, as on one machine."""
        name = self._name("stage", order)
        async with self._turns.anywhere(self._state.run_dispatch(name).with_suffix(".lock")):
            return (await self._obtain("stage", order, StageRun, name))[0]

    def _name(self, kind: Kind, order: Asked) -> str:
        """The same for the same question, so that a restarted orchestrator finds what it had sent."""
        question = order.model_dump_json(exclude={"commit", "failures_since"})
        return f"{kind}-{digest(f'{self._courier.fleet.place} {question}')[:24]}"

    async def _obtain(self, kind: Kind, order: Asked, shape: type[R], name: str) -> tuple[R, Listener]:
        """A run that the fleet lost says nothing about the tests. It is asked for again, and never becomes evidence."""
        parcel = Order(kind, lambda: {ORDER: order.model_dump_json().encode()}, [order.commit])
        path = self._state.run_dispatch(name)
        for _ in range(_TRIES):
            attempt = earlier.attempt if (earlier := read_dispatch(path)) else f"{name}-{secrets.token_hex(4)}"
            returned = await self._see_back(path, attempt, parcel)
            try:
                if returned.answer and (heard := returned.progress):
                    run = await self._accept(attempt, returned, order, shape)
                    return run, Listener(heard.node, heard.queue, heard.life)
                cause = why_unanswered(returned, self._courier.fleet)
            except Damaged as error:
                cause = str(error)
            finally:
                self._forget(path, attempt)
        where = f", last on {node}" if (node := node_of(returned)) else ""
        raise SetupError(
            f"The fleet lost a run of {order.tree[:12]} {_TRIES} times{where}: {cause.rstrip('.')}. "
            "Check the nodes with `scarsd doctor`, and run again."
        )

    async def _see_back(self, path: Path, attempt: str, parcel: Order) -> Return:
        try:
            await self._courier.send(path, attempt, parcel)
            async with beside(self._courier.watch_for_nodes):
                returned = await self._courier.ending(attempt)
        except* trio.Cancelled:
            with trio.move_on_after(_WITHDRAW_S, shield=True), suppress(SetupError):
                await self._courier.server.stop(attempt)
            self._forget(path, attempt)
            raise
        return returned

    async def _accept(self, attempt: str, returned: Return, order: Asked, shape: type[R]) -> R:
        assert returned.answer
        files, node = await self._courier.receive(attempt, returned.answer), node_of(returned)
        if REFUSAL in files:
            raise SetupError(f"On the node {node}: {printable(files[REFUSAL].decode(errors='replace'))}")
        arrived = await in_thread(keep_blobs, self._state.blobs, files)
        with suppress(KeyError, ValueError):
            run = shape.model_validate_json(files[RESULT]).model_copy(update={"node": node})
            if run.tree == order.tree and arrived.issuperset(blobs_of(run)):
                return run
        raise Damaged("Its answer is not a whole result for the tree that was sent.")

    def _forget(self, path: Path, attempt: str) -> None:
        path.unlink(missing_ok=True)
        self._courier.finish(attempt)
