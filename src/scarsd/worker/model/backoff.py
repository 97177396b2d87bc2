"""How long to wait before a request is sent again, and when to give up."""

import random
import time

RETRIES = 5
# How long a busy provider is waited for. Giving up on a conversation loses what it has cost, so that takes longer.
PATIENCE_S = 120
PATIENCE_ONCE_PAID_S = 600
# The least time that a try is left. With less, the job would end as out of time, and the fault would go unnamed.
SHORTEST_TRY_S = 2
_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 20


class Backoff:
    """Counts the failed tries of one request."""

    def __init__(self, *, has_replies: bool) -> None:
        self._patience_s = PATIENCE_ONCE_PAID_S if has_replies else PATIENCE_S
        self._wait_s = _FIRST_WAIT_S
        self._busy_since: float | None = None
        self._busy = 0
        self._failed = 0

    def after_busy(self) -> float | None:
        """Return the seconds to wait for a provider that is overloaded or rate limited, or None to give up."""
        if self._busy_since is None:
            self._busy_since = time.monotonic()
        self._busy += 1
        if self._busy > RETRIES and time.monotonic() - self._busy_since > self._patience_s:
            return None
        return self._next()

    def after_failure(self) -> float | None:
        """Do the same for a provider that may be down. This gives up sooner, so that a person hears of it."""
        self._failed += 1
        return None if self._failed > RETRIES else self._next()

    def _next(self) -> float:
        wait, self._wait_s = self._wait_s, min(self._wait_s * 2, _LONGEST_WAIT_S)
        return wait * random.uniform(0.75, 1)
