"""The Temporal activities that a node runs, on asyncio: running attempts, and reporting its status."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError, Client, WorkflowExecutionStatus
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from scarsd.execution.fleet.attempts import NodeTask
from scarsd.execution.fleet.connection import RPC_TIMEOUT, is_permanent, is_unknown
from scarsd.execution.fleet.messages import AttemptRequest, AttemptResult, Heartbeat, NodeStatus
from scarsd.execution.fleet.server import WORKFLOWS
from scarsd.execution.fleet.workflows import RUN_ACTIVITY, STATUS_ACTIVITY

_BEAT_S = 0.5
_WORKER_OPTIONS: dict[str, Any] = {
    "graceful_shutdown_timeout": timedelta(days=30),
    "max_heartbeat_throttle_interval": timedelta(seconds=1),
    # Otherwise the node that happens to run a workflow would be first to get its attempt.
    "disable_eager_activity_execution": True,
}


class Host(Protocol):
    """The part of the node that runs on trio. Temporal's thread calls these methods."""

    def begin(self, task: NodeTask) -> None: ...

    def stop(self, task: NodeTask) -> None: ...

    def status(self, variables: list[str]) -> NodeStatus: ...


class Activities:
    def __init__(self, client: Client, host: Host, me: Heartbeat) -> None:
        self._client, self._host, self._me = client, host, me
        self._tasks: dict[str, NodeTask] = {}
        self._leaving, self._left = asyncio.Event(), asyncio.Event()

    async def listen_on_own_queue(self) -> None:
        """Take status queries and attempts that this node claimed earlier, until it has left the shared queue."""
        async with Worker(
            self._client,
            task_queue=self._me.queue,
            activities=[self.run_attempt, self.report_status],
            **_WORKER_OPTIONS,
        ):
            await self._left.wait()

    async def listen(self, queue: str, slots: int, on_listening: Callable[[], None]) -> None:
        """Take attempts from the shared queue until `leave` is called, then wait for those that are running."""
        async with Worker(
            self._client,
            task_queue=queue,
            activities=[self.run_attempt],
            max_concurrent_activities=slots,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(min(slots, 5)),
            # A machine that loses power closes no connection, and each poll that it left swallows a task for a while.
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            **WORKFLOWS,
            **_WORKER_OPTIONS,
        ):
            on_listening()
            await self._leaving.wait()
        self._left.set()

    async def leave(self) -> None:
        self._leaving.set()

    @activity.defn(name=STATUS_ACTIVITY)
    async def report_status(self, variables: list[str]) -> NodeStatus:
        return self._host.status(variables)

    @activity.defn(name=RUN_ACTIVITY)
    async def run_attempt(self, call: AttemptRequest) -> AttemptResult:
        """Run an attempt. A second request for the same attempt joins the first, so no worker starts twice."""
        if call.attempt not in self._tasks and call.progress is None and not await self._claim():
            return AttemptResult("withdrawn")
        if (task := self._tasks.get(call.attempt)) is None:
            me = self._me
            task = NodeTask(
                call, Heartbeat(me.node, me.queue, me.life, call.progress.transcript if call.progress else None)
            )
            self._tasks[call.attempt] = task
            self._host.begin(task)
        if call.stop:
            self._host.stop(task)
        try:
            return await self._heartbeat_until_done(task)
        finally:
            self._tasks.pop(call.attempt, None)

    async def _claim(self) -> bool:
        """Send the first heartbeat directly, because the SDK's own does not say whether the server received it."""
        handle = self._client.get_async_activity_handle(task_token=activity.info().task_token)
        while True:
            try:
                await handle.heartbeat(self._me, rpc_timeout=RPC_TIMEOUT)
            except AsyncActivityCancelledError:
                return False
            except RPCError as error:
                if is_unknown(error) or is_permanent(error):
                    return False
                activity.heartbeat(self._me)
                await asyncio.sleep(_BEAT_S)
            else:
                return True

    async def _heartbeat_until_done(self, task: NodeTask) -> AttemptResult:
        """Wait for the task even after Temporal has timed the activity out, so that it keeps its slot."""
        outcome = asyncio.wrap_future(task.outcome)
        while not outcome.done():
            activity.heartbeat(task.progress)
            try:
                await asyncio.wait([outcome], timeout=_BEAT_S)
                if why := activity.cancellation_details():
                    await self._on_cancellation(task, why)
            except asyncio.CancelledError:
                if activity.cancellation_details() is None:
                    raise
        return outcome.result()

    async def _on_cancellation(self, task: NodeTask, why: activity.ActivityCancellationDetails) -> None:
        if why.cancel_requested and not (why.not_found or why.timed_out):
            self._host.stop(task)
        elif not task.given_up and await self._has_ended(task.call.attempt):
            task.given_up = True
            self._host.stop(task)

    async def _has_ended(self, attempt: str) -> bool:
        with suppress(TimeoutError):
            try:
                async with asyncio.timeout(_BEAT_S * 4):
                    described = await self._client.get_workflow_handle(attempt).describe()
            except RPCError as error:
                return is_unknown(error)
            return described.status is not WorkflowExecutionStatus.RUNNING
        return False
