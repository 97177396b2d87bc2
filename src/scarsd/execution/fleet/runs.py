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
from scarsd.execution.fleet.dispatcher import AttemptOrder, Dispatcher, failure_reason, node_of
from scarsd.execution.fleet.messages import AttemptKind, AttemptResult, NodeIdentity
from scarsd.execution.fleet.transport import ORDER, REFUSAL, RESULT, DamagedPayload, keep_blobs
from scarsd.execution.fleet.workers import AttemptLocks
from scarsd.storage.blobs import write_atomically
from scarsd.storage.dispatches import read_dispatch
from scarsd.workspace.runs.suite import is_reusable

R = TypeVar("R", SuiteRun, StageRun)
RunOrder = SuiteOrder | StageOrder
_TRIES = 3
_WITHDRAW_S = 3


class _CachedRun(Frozen):
    """Valid only while the node process that made it lives, since what a node has installed cannot be seen here."""

    run: SuiteRun
    by: NodeIdentity


def blobs_of(run: SuiteRun | StageRun) -> list[str]:
    names = [run.report, run.output]
    if isinstance(run, SuiteRun):
        names += [*run.raw, *(name for part in run.parts for name in (part.report, part.output, *part.raw))]
    return list(filter(None, names))


class Runs:
    def __init__(self, dispatcher: Dispatcher, locks: AttemptLocks) -> None:
        self._dispatcher, self._locks, self._state = dispatcher, locks, dispatcher.repo.state

    async def suite(self, order: SuiteOrder) -> SuiteRun:
        name = self._name("suite", order)
        entry = self._state.run_dispatch(name).with_suffix(".result")
        async with self._locks.across_processes(entry.with_suffix(".lock")):
            with suppress(FileNotFoundError, ValueError):
                kept = _CachedRun.model_validate_json(entry.read_bytes())
                is_good = is_reusable(kept.run, entry.stat().st_mtime, order, self._state.blobs)
                if is_good and kept.by in await self._dispatcher.nodes():
                    return kept.run
            run, by = await self._obtain("suite", order, SuiteRun, name)
            await in_thread(write_atomically, entry, _CachedRun(run=run, by=by).model_dump_json().encode())
            return run

    async def stage(self, order: StageOrder) -> StageRun:
        """Run a stage. As on one machine, its result is never cached."""
        name = self._name("stage", order)
        async with self._locks.across_processes(self._state.run_dispatch(name).with_suffix(".lock")):
            return (await self._obtain("stage", order, StageRun, name))[0]

    def _name(self, kind: AttemptKind, order: RunOrder) -> str:
        """Name a run after what it asks, so that a restarted orchestrator finds what it had sent."""
        question = order.model_dump_json(exclude={"commit", "failures_since"})
        return f"{kind}-{digest(f'{self._dispatcher.fleet.place} {question}')[:24]}"

    async def _obtain(self, kind: AttemptKind, order: RunOrder, shape: type[R], name: str) -> tuple[R, NodeIdentity]:
        """Send a run and return its result. A lost run says nothing about the tests, so it is sent again."""
        outgoing = AttemptOrder(kind, lambda: {ORDER: order.model_dump_json().encode()}, [order.commit])
        path = self._state.run_dispatch(name)
        for _ in range(_TRIES):
            attempt = earlier.attempt if (earlier := read_dispatch(path)) else f"{name}-{secrets.token_hex(4)}"
            outcome = await self._collect(path, attempt, outgoing)
            try:
                if outcome.answer and (heartbeat := outcome.progress):
                    run = await self._accept(attempt, outcome, order, shape)
                    return run, NodeIdentity(heartbeat.node, heartbeat.queue, heartbeat.life)
                cause = failure_reason(outcome, self._dispatcher.fleet)
            except DamagedPayload as error:
                cause = str(error)
            finally:
                self._forget(path, attempt)
        where = f", last on {node}" if (node := node_of(outcome)) else ""
        raise SetupError(
            f"The fleet lost a run of {order.tree[:12]} {_TRIES} times{where}: {cause.rstrip('.')}. "
            "Check the nodes with `scarsd doctor`, and run again."
        )

    async def _collect(self, path: Path, attempt: str, outgoing: AttemptOrder) -> AttemptResult:
        try:
            await self._dispatcher.send(path, attempt, outgoing)
            async with beside(self._dispatcher.watch_for_nodes):
                outcome = await self._dispatcher.result(attempt)
        except* trio.Cancelled:
            with trio.move_on_after(_WITHDRAW_S, shield=True), suppress(SetupError):
                await self._dispatcher.server.stop(attempt)
            self._forget(path, attempt)
            raise
        return outcome

    async def _accept(self, attempt: str, outcome: AttemptResult, order: RunOrder, shape: type[R]) -> R:
        assert outcome.answer
        files, node = await self._dispatcher.receive(attempt, outcome.answer), node_of(outcome)
        if REFUSAL in files:
            raise SetupError(f"On the node {node}: {printable(files[REFUSAL].decode(errors='replace'))}")
        arrived = await in_thread(keep_blobs, self._state.blobs, files)
        with suppress(KeyError, ValueError):
            run = shape.model_validate_json(files[RESULT]).model_copy(update={"node": node})
            if run.tree == order.tree and arrived.issuperset(blobs_of(run)):
                return run
        raise DamagedPayload("Its answer is not a whole result for the tree that was sent.")

    def _forget(self, path: Path, attempt: str) -> None:
        path.unlink(missing_ok=True)
        self._dispatcher.finish(attempt)
