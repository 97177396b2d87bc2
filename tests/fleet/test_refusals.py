"""Which of Temporal's errors are waited out."""

from collections import defaultdict
from contextlib import nullcontext

import pytest
import trio
from temporalio.service import RPCError, RPCStatusCode
from trio.testing import MockClock

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Fleet
from scarsd.execution.fleet.connection import explained
from scarsd.execution.fleet.dispatcher import Dispatcher
from scarsd.execution.fleet.server import open_server


@pytest.mark.parametrize(
    ("status", "times", "tries", "fails"),
    [
        ("UNAVAILABLE", 100, 101, False),
        ("RESOURCE_EXHAUSTED", 100, 101, False),
        ("NOT_FOUND", 5, 6, False),
        ("NOT_FOUND", 100, 30, True),
        ("FAILED_PRECONDITION", 100, 30, True),
        ("INVALID_ARGUMENT", 100, 1, True),
        ("PERMISSION_DENIED", 100, 1, True),
    ],
)
def test_only_an_outage_is_waited_on_without_end(status, times, tries, fails):
    dispatcher, asked = Dispatcher.__new__(Dispatcher), []
    dispatcher.fleet, dispatcher._notified, dispatcher._notify = Fleet(address="here:1"), defaultdict(float), print

    async def ask():
        asked.append(status)
        if len(asked) <= times:
            raise explained(dispatcher.fleet, RPCError("the cause", RPCStatusCode[status], b""))

    with pytest.raises(SetupError, match=r"refuses .*the cause") if fails else nullcontext():
        trio.run(dispatcher.retrying, ask, clock=MockClock(autojump_threshold=0))
    assert len(asked) == tries


def test_a_workflow_that_keeps_failing_is_reported_and_left_running(switch, temporal, monkeypatch):
    monkeypatch.setattr("scarsd.execution.fleet.server._LOOK_S", 0.5)
    monkeypatch.setattr("scarsd.execution.fleet.server._WORKFLOW_TASK_TRIES", 2)
    fleet = Fleet(address=temporal.address, queue="failing")

    async def main():
        async with open_server(switch.repository, fleet) as server, server.running_workflows():
            await server._call(server._client.start_workflow("scarsd.newer", id="odd", task_queue=fleet.queue))
            with trio.fail_after(60), pytest.raises(SetupError, match=r"odd keeps failing .*scarsd\.newer"):
                await server.result("odd")
            await server._call(server._client.get_workflow_handle("odd").terminate())
            assert (await server.result("odd")).how == "lost"

    trio.run(main)
