"""Sending an attempt to the fleet and collecting its result, across restarts of either end."""

import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import trio

from scarsd import __version__
from scarsd.contracts.base import SetupError
from scarsd.contracts.dispatch import Dispatch
from scarsd.contracts.settings import Fleet
from scarsd.contracts.text import printable
from scarsd.execution.concurrency import in_thread
from scarsd.execution.fleet.connection import NotReady, Unreachable
from scarsd.execution.fleet.messages import AttemptKind, AttemptRequest, AttemptResult, NodeIdentity, PayloadId
from scarsd.execution.fleet.server import Server
from scarsd.execution.fleet.transport import GitTransport, PayloadFiles, clone_id, ref_of
from scarsd.storage.dispatches import amend_dispatch, read_dispatch, write_dispatch
from scarsd.storage.locks import is_held
from scarsd.storage.log import log
from scarsd.workspace.git.repository import Repository

T = TypeVar("T")
_RETRY_S = 1
_NOT_READY_TRIES = 30
_NODE_LIST_S = 2
_BATCH_S = 3
_RECONNECT_S = 15
_SWEEP_S = 300
_REMIND_S = 300
_REFS_A_PUSH = 500
_ABANDONED_S = 86_400


@dataclass(frozen=True)
class AttemptOrder:
    kind: AttemptKind
    files: Callable[[], PayloadFiles]
    commits: Collection[str]
    stoppable: bool = True


class Dispatcher:
    def __init__(self, repo: Repository, fleet: Fleet, server: Server, notify: Callable[[str], None]) -> None:
        assert fleet.remote
        assert fleet.place
        self.repo, self.fleet, self.server, self._place = repo, fleet, server, fleet.place
        self.remote = GitTransport(repo, fleet.remote, fleet.lost_after_s)
        self.origin = clone_id(repo.state.fleet / "origin")
        self._notify = notify
        self._notified: dict[str, float] = defaultdict(lambda: -math.inf)
        self._nodes: tuple[float, list[NodeIdentity]] = (-math.inf, [])
        self._last_listed = -math.inf
        self._finished: list[str] = []

    def record_dispatch(self, path: Path, attempt: str) -> Dispatch:
        """Return the attempt's dispatch record, writing it first if there is none."""
        if (dispatch := read_dispatch(path)) is None:
            write_dispatch(path, dispatch := Dispatch(attempt=attempt, place=self._place))
        if dispatch.place != self._place and not dispatch.over:
            raise dispatch.elsewhere(path)
        return dispatch

    async def send(self, path: Path, attempt: str, order: AttemptOrder) -> None:
        """Push the order and start its workflow. This is safe to repeat, since Temporal refuses a second start."""
        if (dispatch := self.record_dispatch(path, attempt)).sent or dispatch.over:
            return
        payload = await self.remote.send(
            ref_of(self.origin, attempt, "order"), await in_thread(order.files), order.commits
        )
        call = AttemptRequest(
            attempt, order.kind, self.origin, payload, __version__, self.fleet.lost_after_s, order.stoppable
        )
        await self.retrying(lambda: self.server.start(call))
        amend_dispatch(path, sent=True)
        log("sent", attempt=attempt)

    async def result(self, attempt: str) -> AttemptResult:
        outcome = await self.retrying(lambda: self.server.result(attempt))
        log("returned", attempt=attempt, how=outcome.how, node=node_of(outcome))
        return outcome

    async def receive(self, attempt: str, payload: PayloadId) -> PayloadFiles:
        return await self.remote.receive(ref_of(self.origin, attempt, "answer"), payload)

    def finish(self, attempt: str) -> None:
        """Queue the attempt's refs for deletion."""
        self._finished.append(attempt)

    async def nodes(self) -> list[NodeIdentity]:
        if trio.current_time() - self._nodes[0] >= _NODE_LIST_S:
            asked, had_nodes = trio.current_time(), bool(self._nodes[1])
            self._nodes = (asked, await self.retrying(self.server.nodes))
            if had_nodes:
                self._last_listed = trio.current_time()
        return self._nodes[1]

    async def watch_for_nodes(self) -> None:
        """Tell the person when no node is listening. Run this beside a wait for a result."""
        while True:
            await trio.sleep(_NODE_LIST_S)
            # A server that has just come back lists no node until each has tried it again.
            if not await self.nodes() and trio.current_time() - self._last_listed > _RECONNECT_S:
                self._notify_rarely("nodes", f"No node is listening on {self._place}. Work waits for a `scarsd node`.")

    async def retrying(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Repeat a request until Temporal answers. An outage only costs time, since nodes go on without it."""
        refusals = 0
        while True:
            try:
                return await ask()
            except NotReady:
                if (refusals := refusals + 1) >= _NOT_READY_TRIES:
                    raise
            except Unreachable:
                refusals = 0
                self._notify_rarely("server", f"Temporal at {self.fleet.address} does not answer. Waiting for it.")
            await trio.sleep(_RETRY_S)

    async def delete_spent_refs(self) -> None:
        """Delete finished attempts' refs in batches, and now and then those that a crash or a lost node left."""
        swept = trio.current_time()
        while True:
            await trio.sleep(_BATCH_S)
            if trio.current_time() - swept > _SWEEP_S:
                swept = trio.current_time()
                await self.sweep()
            elif self._finished:
                attempts, self._finished = self._finished[: _REFS_A_PUSH // 2], self._finished[_REFS_A_PUSH // 2 :]
                with suppress(SetupError):
                    refs = [
                        ref_of(self.origin, each, direction) for each in attempts for direction in ("order", "answer")
                    ]
                    await self.remote.delete(refs)

    async def sweep(self) -> None:
        with suppress(SetupError):  # The next sweep will find them.
            # Listed first: a dispatch is written before its push, so each of these refs has had one.
            attempts = await self.remote.attempts(self.origin)
            spent = [ref for ref, attempt in attempts.items() if not self._is_awaited(attempt)]
            for start in range(0, len(spent), _REFS_A_PUSH):
                await self.remote.delete(spent[start : start + _REFS_A_PUSH])

    def _is_awaited(self, attempt: str) -> bool:
        state = self.repo.state
        run = state.run_dispatch(attempt.rpartition("-")[0])
        with suppress(FileNotFoundError):
            # A test run's orchestrator was killed, and no other has come back for it.
            if time.time() - run.stat().st_mtime > _ABANDONED_S and not is_held(run.with_suffix(".lock")):
                run.unlink()
        dispatches = map(read_dispatch, (state.worker(attempt).dispatch, run))
        return any(each and each.attempt == attempt and not each.over for each in dispatches)

    def _notify_rarely(self, subject: str, text: str) -> None:
        if trio.current_time() - self._notified[subject] >= _REMIND_S:
            self._notified[subject] = trio.current_time()
            self._notify(text)


def node_of(outcome: AttemptResult) -> str | None:
    return printable(outcome.progress.node) if outcome.progress else None


def failure_reason(outcome: AttemptResult, fleet: Fleet) -> str:
    if outcome.how == "withdrawn":
        return "it was stopped before a node took it"
    return printable(outcome.reason) or f"its node was not heard from for {fleet.lost_after_s:g} s"
