"""What Temporal runs. It must be deterministic, so it holds no I/O and reads no clock."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError, TimeoutError, TimeoutType

from scarsd.execution.fleet.messages import AttemptRequest, AttemptResult, Heartbeat, NodeStatus, StatusQuery

RUN_ACTIVITY, STATUS_ACTIVITY = "scarsd.attend", "scarsd.answer"
STATUS_TIMEOUT = timedelta(seconds=3)
_ONCE = RetryPolicy(maximum_attempts=1)
# Temporal insists on a limit. Workers and test runs keep their own, which the settings cap at a week.
_LONGEST = timedelta(days=30)


@workflow.defn(name="scarsd.attempt")
class AttemptWorkflow:
    """Runs one worker or one test run, on one node, at most once.

    A missed heartbeat does not end it, since the server may have been down. The node that claimed the attempt is
    first asked, on its own queue, to go on. The attempt is lost only if that gets no answer.
    """

    def __init__(self) -> None:
        self._stop = False

    @workflow.signal
    def stop(self) -> None:
        self._stop = True

    @workflow.run
    async def run(self, call: AttemptRequest) -> AttemptResult:
        while True:
            call = replace(call, stop=self._stop and call.stoppable)
            if call.stop and call.progress is None:
                return AttemptResult("withdrawn")
            try:
                return await self._run_activity(call)
            except ActivityError as error:
                match error.cause:
                    case TimeoutError(type=TimeoutType.HEARTBEAT, last_heartbeat_details=[heartbeat]):
                        call = replace(call, progress=_progress(heartbeat))
                    case TimeoutError(type=TimeoutType.HEARTBEAT) | CancelledError():
                        pass  # It reached no node. A node claims an attempt before it starts anything.
                    case TimeoutError():
                        return AttemptResult("lost", call.progress)
                    case cause:
                        return AttemptResult("failed", call.progress, reason=str(cause)[:500])

    async def _run_activity(self, call: AttemptRequest) -> AttemptResult:
        silence = min(call.lost_after_s / 3, 20)
        running = workflow.start_activity(
            RUN_ACTIVITY,
            call,
            result_type=AttemptResult,
            task_queue=call.progress.queue if call.progress else None,
            schedule_to_start_timeout=timedelta(seconds=call.lost_after_s - silence) if call.progress else None,
            heartbeat_timeout=timedelta(seconds=silence),
            start_to_close_timeout=_LONGEST,
            retry_policy=_ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        if call.stoppable and not call.stop:
            await workflow.wait_condition(lambda: self._stop or running.done())
            running.cancel()
        result: AttemptResult = await running
        return result


def _progress(heartbeat: object) -> Heartbeat:
    """Restore the heartbeat's type, which a timeout's details lack."""
    converter = workflow.payload_converter()
    progress: Heartbeat = converter.from_payload(converter.to_payload(heartbeat), Heartbeat)
    return progress


@workflow.defn(name="scarsd.roll")
class StatusWorkflow:
    """Asks each node for its status. Those that do not answer are left out."""

    @workflow.run
    async def run(self, query: StatusQuery) -> list[NodeStatus]:
        asked = [
            workflow.start_activity(
                STATUS_ACTIVITY,
                query.variables,
                result_type=NodeStatus,
                task_queue=queue,
                schedule_to_close_timeout=STATUS_TIMEOUT,
                retry_policy=_ONCE,
            )
            for queue in query.queues
        ]
        return [each for each in await asyncio.gather(*asked, return_exceptions=True) if isinstance(each, NodeStatus)]
