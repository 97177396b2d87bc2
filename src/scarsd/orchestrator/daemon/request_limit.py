"""Limits how often the daemon sends requests to a tracker or a forge."""

from scarsd.contracts.settings import Watch

_HOUR_S = 3600
_MOST_POLLS_SKIPPED = 15


class RequestLimit:
    """A token bucket. It fills evenly, and holds a tenth of an hour's requests."""

    def __init__(self, per_hour: int, now: float) -> None:
        self._rate, self._most = per_hour / _HOUR_S, per_hour / 10
        self._left, self._at = self._most, now

    def spend(self, requests: int, now: float) -> None:
        self._left, self._at = self._left_at(now) - requests, now

    def is_open(self, now: float) -> bool:
        return self._left_at(now) > 0

    def _left_at(self, now: float) -> float:
        return min(self._most, self._left + (now - self._at) * self._rate)


def next_look_s(watch: Watch, still_s: float, quiet_in: float | None) -> float:
    """A pull request on which nothing happens is looked at less and less often. `quiet_in` is for one that waits."""
    if quiet_in is not None:
        return min(watch.poll_s, quiet_in)
    return min(max(watch.poll_s, still_s / 20), _MOST_POLLS_SKIPPED * watch.poll_s)


def next_try_s(watch: Watch, failures: int) -> float:
    return watch.poll_s * min(2.0 ** min(failures - 1, 10), _MOST_POLLS_SKIPPED)
