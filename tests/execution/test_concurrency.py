import errno

import pytest
import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.execution.concurrency import tasks


async def fail_together(*errors):
    async def fail(error):
        raise error

    async with tasks() as nursery:
        for error in errors:
            nursery.start_soon(fail, error)


def test_faults_of_the_set_up_come_as_one_error_that_names_each_once():
    errors = SetupError("No runner."), SetupError("No runner."), OSError(errno.ENOSPC, "Disk full")

    with pytest.raises((SetupError, OSError)) as caught:
        trio.run(fail_together, *errors)

    assert sorted(explain(caught.value).splitlines()) == [
        "Disk full. Make room on the disk, then try again.",
        "No runner.",
    ]


def test_catching_a_fault_of_the_set_up_cannot_hide_a_bug_beside_it():
    with pytest.RaisesGroup(SetupError, KeyError):
        trio.run(fail_together, SetupError("No runner."), KeyError("bug"))
