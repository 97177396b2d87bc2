"""A node's side of Temporal, on asyncio: claiming attempts, heartbeating, and answering the roll."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, Protocol

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError, Client, WorkflowExecutionStatus
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from scarsd.execution.fleet.connection import PATIENCE, is_unknown
from scarsd.execution.fleet.jobs import NodeTask
from scarsd.execution.fleet.messages import Call, Presence, Progress, Return
from scarsd.execution.fleet.server import WORKFLOWS
from scarsd.execution.fleet.workflows import ANSWER, ATTEND

_BEAT_S = 0.5
_MANNERS: dict[str, Any] = {
    "graceful_shutdown_timeout": timedelta(days=30),
    "max_heartbeat_throttle_interval": timedelta(seconds=1),
    # Or the node that happens to run a workflow would be favoured with its attempt.
    "disable_eager_activity_execution": True,
}


class Host(Protocol):
    """The node's trio side. These are called from Temporal's thread."""

    def begin(self, job: NodeTask) -> None: ...

    def stop(self, job: NodeTask) -> None: ...

    def presence(self, variables: list[str]) -> Presence: ...


class Activities:
    def __init__(self, client: Client, host: Host, me: Progress) -> None:
        self._client, self._host, self._me = client, host, me
        self._jobs: dict[str, NodeTask] = {}
        self._leaving, self._left = asyncio.Event(), asyncio.Event()

    async def listen_for_own(self) -> None:
        """For attempts that this node claimed earlier, and the roll. Until it has left the shared queue."""
        async with Worker(self._client, task_queue=self._me.queue, activities=[self.attend, self.answer], **_MANNERS):
            await self._left.wait()

    async def listen(self, queue: str, slots: int, on_listening: Callable[[], None]) -> None:
        """Until `leave`, and then until the attempts in hand have been handed in."""
        async with Worker(
            self._client,
            task_queue=queue,
            activities=[self.attend],
            max_concurrent_activities=slots,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(min(slots, 5)),
            # A machine that loses power closes no connection, and each poll that it left swallows a task for a while.
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            **WORKFLOWS,
            **_MANNERS,
        ):
            on_listening()
            await self._leaving.wait()
        self._left.set()

    async def leave(self) -> None:
        self._leaving.set()

    @activity.defn(name=ANSWER)
    async def answer(self, variables: list[str]) -> Presence:
        return self._host.presence(variables)

    @activity.defn(name=ATTEND)
    async def attend(self, call: Call) -> Return:
        """Asked a second time about an attempt, it joins the job in hand. No worker is ever begun twice."""
        if call.attempt not in self._jobs and call.progress is None and not await self._claim():
            return Return("withdrawn")
        if (job := self._jobs.get(call.attempt)) is None:
            me = self._me
            job = NodeTask(
                call, Progress(me.node, me.queue, me.life, call.progress.transcript if call.progress else None)
            )
            self._jobs[call.attempt] = job
            self._host.begin(job)
        if call.stop:
            self._host.stop(job)
        try:
            return await self._stand_by(job)
        finally:
            self._jobs.pop(call.attempt, None)

    async def _claim(self) -> bool:
        """Not the SDK's heartbeat, which gives no word of whether the server has it."""
        handle = self._client.get_async_activity_handle(task_token=activity.info().task_token)
        while True:
            try:
                await handle.heartbeat(self._me, rpc_timeout=PATIENCE)
            except AsyncActivityCancelledError:
                return False
            except RPCError as error:
                if is_unknown(error):
                    return False
                activity.heartbeat(self._me)
                await asyncio.sleep(_BEAT_S)
            else:
                return True

    async def _stand_by(self, job: NodeTask) -> Return:
        """Even once Temporal has written this activity off, so that the job goes on holding its slot."""
        returned = asyncio.wrap_future(job.returned)
        while not returned.done():
            activity.heartbeat(job.progress)
            try:
                await asyncio.wait([returned], timeout=_BEAT_S)
                if why := activity.cancellation_details():
                    await self._heed(job, why)
            except asyncio.CancelledError:
                if activity.cancellation_details() is None:
                    raise
        return returned.result()

    async def _heed(self, job: NodeTask, why: activity.ActivityCancellationDetails) -> None:
        if why.cancel_requested and not (why.not_found or why.timed_out):
            self._host.stop(job)
        elif not job.given_up and await self._has_ended(job.call.attempt):
            job.given_up = True
            self._host.stop(job)

    async def _has_ended(self, attempt: str) -> bool:
        with suppress(TimeoutError):
            try:
                async with asyncio.timeout(_BEAT_S * 4):
                    described = await self._client.get_workflow_handle(attempt).describe()
            except RPCError as error:
                return is_unknown(error)
            return described.status is not WorkflowExecutionStatus.RUNNING
        return False
