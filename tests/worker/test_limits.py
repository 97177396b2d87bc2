import time

import pytest

from scarsd.contracts.record import Allowance
from scarsd.contracts.transcript import Usage
from scarsd.worker.errors import JobFailed
from scarsd.worker.limits import Limits


def test_a_worker_is_told_once_that_its_time_is_nearly_up(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    limits = Limits(Allowance(tokens=1000, usd=None, steps=100, seconds=100, command_s=1))
    assert limits.after_step(Usage()) is None
    monkeypatch.setattr(time, "monotonic", lambda: 85)
    assert "15 seconds left" in limits.after_step(Usage())
    assert limits.after_step(Usage()) is None


@pytest.mark.parametrize(("is_share", "limit"), [(False, "budget.usd"), (True, "--max-usd")])
def test_a_spent_allowance_names_the_limit_that_set_it(is_share, limit):
    limits = Limits(Allowance(tokens=99, usd=1, steps=9, seconds=9, command_s=9, is_share=is_share))
    with pytest.raises(JobFailed, match=limit):
        limits.check_budget(Usage(usd=1))
