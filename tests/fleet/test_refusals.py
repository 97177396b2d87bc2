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
