import time

import pytest

from scarsd.worker.model.backoff import Backoff


@pytest.fixture
def waits(monkeypatch):
    """Every wait until it gives up, on a clock that only the waits move."""
    waited = []
    monkeypatch.setattr(time, "monotonic", lambda: sum(waited))

    def until_it_gives_up(next_wait):
        while (wait := next_wait()) is not None:
            waited.append(wait)
        return waited

    return until_it_gives_up


@pytest.mark.parametrize(("has_replies", "seconds"), [(False, 120), (True, 600)])
def test_an_overload_is_waited_out_for_minutes_and_longer_with_work_to_lose(waits, has_replies, seconds):
    waited = waits(Backoff(has_replies=has_replies).after_busy)
    assert seconds < sum(waited) <= seconds + 20
    assert waited[0] <= 0.5
    assert 15 <= waited[-1] <= max(waited) <= 20


def test_a_server_that_is_not_running_is_given_up_soon(waits):
    waited = waits(Backoff(has_replies=True).after_failure)
    assert len(waited) == 5
    assert sum(waited) < 16


def test_a_connection_that_drops_during_an_overload_does_not_end_the_wait():
    backoff = Backoff(has_replies=False)
    for _ in range(8):
        backoff.after_busy()
    assert backoff.after_failure() is not None
