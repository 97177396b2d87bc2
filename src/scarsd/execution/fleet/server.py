"""Temporal as the orchestrator uses it, from trio."""

import asyncio
import os
import socket
import uuid
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import trio
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Fleet
from scarsd.contracts.text import printable
from scarsd.execution.fleet.bridge import Bridge, open_bridge
from scarsd.execution.fleet.connection import RPC_TIMEOUT, connect, explained, is_unknown, nodes
from scarsd.execution.fleet.messages import (
    AttemptRequest,
    AttemptResult,
    Heartbeat,
    NodeIdentity,
    NodeStatus,
    StatusQuery,
)
from scarsd.execution.fleet.workflows import STATUS_TIMEOUT, AttemptWorkflow, StatusWorkflow
from scarsd.workspace.git.repository import Repository

T = TypeVar("T")
_LEAVE_WITHIN_S = 5
_LOOK_S = 20
_WORKFLOW_TASK_TRIES = 6
_WORKFLOW_TASK_TIMEOUT = timedelta(seconds=5)
# Each has a handful of events, so replaying them is cheap. A cache would tie a workflow to a process that may die.
WORKFLOWS: dict[str, Any] = {
    "workflows": [AttemptWorkflow, StatusWorkflow],
    "workflow_runner": UnsandboxedWorkflowRunner(),
    "max_cached_workflows": 0,
}


class Server:
    """Each method raises `Unreachable` while Temporal does not answer."""

    def __init__(self, fleet: Fleet, bridge: Bridge, client: Client) -> None:
        self._fleet, self._bridge, self._client = fleet, bridge, client

    async def start(self, call: AttemptRequest) -> None:
        """Start the attempt's workflow, unless it was ever started before."""
        with suppress(WorkflowAlreadyStartedError):
            await self._call(
                self._client.start_workflow(
                    AttemptWorkflow.run,
                    call,
                    id=call.attempt,
                    task_queue=self._fleet.queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    task_timeout=_WORKFLOW_TASK_TIMEOUT,
                    rpc_timeout=RPC_TIMEOUT,
                )
            )

    async def stop(self, attempt: str) -> None:
        await self._call(
            _if_known(self._client.get_workflow_handle(attempt).signal(AttemptWorkflow.stop, rpc_timeout=RPC_TIMEOUT))
        )

    async def knows(self, attempt: str) -> bool:
        handle = self._client.get_workflow_handle(attempt)
        return await self._call(_if_known(handle.describe(rpc_timeout=RPC_TIMEOUT))) is not None

    async def result(self, attempt: str) -> AttemptResult:
        """Wait for the attempt's workflow to end. Temporal tries one whose code fails for ever, so that is an error."""
        first = None
        while True:
            with trio.move_on_after(_LOOK_S):
                return await self._result(attempt)
            handle = self._client.get_workflow_handle(attempt)
            described = await self._call(_if_known(handle.describe(rpc_timeout=RPC_TIMEOUT)))
            tries = described.raw_description.pending_workflow_task.attempt if described else 0
            # Only new failures count, since the cause of earlier ones may have been removed.
            first = tries if first is None else min(first, tries)
            if tries > max(first, _WORKFLOW_TASK_TRIES):
                history = await self._call(handle.fetch_history(rpc_timeout=RPC_TIMEOUT))
                failures = [event.workflow_task_failed_event_attributes.failure.message for event in history.events]
                cause = printable(next(filter(None, reversed(failures)), "it timed out"))[:200]
                raise SetupError(
                    f"Temporal's workflow {attempt} keeps failing ({cause}). Give every node this version of scarsd, "
                    f"and let nothing else poll the queue {self._fleet.queue}. Then run again. "
                    "To have the work done anew, terminate the workflow in Temporal."
                )

    async def _result(self, attempt: str) -> AttemptResult:
        handle = self._client.get_workflow_handle_for(AttemptWorkflow.run, attempt)
        try:
            return await self._call(_if_known(handle.result())) or AttemptResult(
                "lost", reason="Temporal has no record of it"
            )
        except WorkflowFailureError:
            return AttemptResult("lost", reason="someone ended its workflow in Temporal")

    async def progress(self, attempt: str) -> Heartbeat | None:
        """Return the latest heartbeat of an attempt that is on a node."""

        async def fetch() -> Heartbeat | None:
            described = await self._client.get_workflow_handle(attempt).describe(rpc_timeout=RPC_TIMEOUT)
            pending = described.raw_description.pending_activities
            beats = [payload for activity in pending for payload in activity.heartbeat_details.payloads]
            if not beats:
                return None
            heartbeat: list[Heartbeat] = await self._client.data_converter.decode(beats[:1], [Heartbeat])
            return heartbeat[0]

        return await self._call(_if_known(fetch()))

    async def nodes(self) -> list[NodeIdentity]:
        return await self._call(nodes(self._client, self._fleet.queue))

    async def node_statuses(self, variables: Sequence[str] = ()) -> dict[NodeIdentity, NodeStatus | None]:
        """Ask each node that Temporal lists for its status, which is None if the node does not answer."""
        listed, answers = await self.nodes(), []
        if listed:
            with suppress(WorkflowFailureError):  # No node was there to run the workflow.
                answers = await self._call(
                    self._client.execute_workflow(
                        StatusWorkflow.run,
                        StatusQuery([each.queue for each in listed], list(variables)),
                        id=f"roll-{uuid.uuid4().hex}",
                        task_queue=self._fleet.queue,
                        execution_timeout=STATUS_TIMEOUT * 2,
                    )
                )
        return {each: next((answer for answer in answers if answer.queue == each.queue), None) for each in listed}

    @asynccontextmanager
    async def running_workflows(self) -> AsyncIterator[None]:
        """Run workflows in this process too, so that attempts are found lost even when the last node is gone."""

        async def begin() -> tuple[Worker, asyncio.Task[None]]:
            worker = Worker(self._client, task_queue=self._fleet.queue, no_remote_activities=True, **WORKFLOWS)
            return worker, asyncio.create_task(worker.run())

        async def end() -> None:
            await asyncio.wait([asyncio.create_task(worker.shutdown()), running], timeout=_LEAVE_WITHIN_S)
            if running.done():
                running.exception()  # Whatever made it give up polling, the other calls have reported it.

        with trio.CancelScope(shield=True):
            worker, running = await self._bridge.call(begin())
        try:
            yield
        finally:
            # A worker that is cancelled rather than shut down goes on taking tasks that nothing answers.
            with trio.CancelScope(shield=True):
                await self._bridge.call(end())

    async def _call(self, request: Coroutine[Any, Any, T]) -> T:
        try:
            return await self._bridge.call(request)
        except RPCError as error:
            raise explained(self._fleet, error) from None


async def _if_known(request: Coroutine[Any, Any, T]) -> T | None:
    try:
        return await request
    except RPCError as error:
        if is_unknown(error):
            return None
        raise


@asynccontextmanager
async def open_server(repo: Repository, fleet: Fleet) -> AsyncIterator[Server]:
    with open_bridge() as bridge:
        identity = f"orchestrator {os.getpid()}@{socket.gethostname()}"
        yield Server(fleet, bridge, await bridge.call(connect(fleet, repo.root, identity)))
