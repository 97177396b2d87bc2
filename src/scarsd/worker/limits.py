"""Ends a job that has used up its allowance or is getting nowhere, and warns the model first."""

import re
import time

from scarsd.contracts.record import Allowance
from scarsd.contracts.text import counted
from scarsd.contracts.transcript import Usage
from scarsd.worker.errors import JobFailed

BAD_REPLIES = 3
REPEATS_TO_WARN = 3
REPEATS_TO_END = 6
_NEARLY_SPENT = 0.9
_STEPS_TO_HAND_IN = 3
_DURATION = re.compile(r"\b(?:\d{1,9}\.\d{1,9} ?m?s|\d{1,9} ?ms)\b")


class Limits:
    """Tracks a worker's steps, time and spending. The deadline itself is enforced by a signal."""

    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self._deadline = time.monotonic() + allowance.seconds
        self._steps = 0
        self._before_step = Usage()
        self._warned: set[str] = set()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def check_budget(self, used: Usage) -> None:
        allowed = self.allowance
        if used.tokens >= allowed.tokens:
            raise JobFailed(f"it spent its allowance of {allowed.tokens:,} tokens (budget.tokens)", model_fault="spent")
        if allowed.usd is not None and used.usd is not None and used.usd >= allowed.usd:
            limit = "its share of the daemon's --max-usd" if allowed.is_share else "budget.usd"
            raise JobFailed(f"it spent its allowance of ${allowed.usd:.2f} ({limit})", model_fault="spent")

    def after_step(self, used: Usage) -> str | None:
        """Count a step that brought no result. Returns a warning, once for each limit that is near."""
        self._steps += 1
        if self._steps >= self.allowance.steps:
            taken = counted(self._steps, "step")
            raise JobFailed(f"it took {taken} and handed nothing in (budget.worker_steps)", model_fault="spent")
        near = {limit: left for limit, left in self._near(used).items() if limit not in self._warned}
        self._warned |= near.keys()
        self._before_step = used
        if not near:
            return None
        return f"You are nearly out: {' and '.join(near.values())} left. Hand in your result now, or decline."

    def _near(self, used: Usage) -> dict[str, str]:
        allowed, before, near = self.allowance, self._before_step, {}
        if _is_near(self._steps, self._steps - 1, allowed.steps):
            near["steps"] = counted(allowed.steps - self._steps, "step")
        if self.seconds_left <= allowed.seconds / 5:
            near["time"] = f"{self.seconds_left:.0f} seconds"
        if _is_near(used.tokens, before.tokens, allowed.tokens):
            near["tokens"] = f"{max(allowed.tokens - used.tokens, 0):,} tokens"
        if allowed.usd is not None and used.usd is not None and _is_near(used.usd, before.usd or 0, allowed.usd):
            near["usd"] = f"${max(allowed.usd - used.usd, 0):.2f}"
        return near


def _is_near(used: float, before: float, limit: float) -> bool:
    """Return whether the limit is nearly reached, or will be after a few more steps like the last."""
    return used >= limit * _NEARLY_SPENT or used + _STEPS_TO_HAND_IN * (used - before) >= limit


def without_durations(output: str) -> str:
    """Remove the times that a test runner prints, which would make every rerun look different."""
    return _DURATION.sub("", output)


class StuckDetector:
    """Notices a model that cannot use its tools, or goes round in circles."""

    def __init__(self) -> None:
        self._bad_replies = 0
        self._repeats = 0
        self._seen: set[int] = set()

    def after_step(self, exchange: tuple[str, ...], correction: str | None) -> str | None:
        """`exchange` is the step's calls and outputs, and `correction` is set if it was bad. May return a warning."""
        self._bad_replies = self._bad_replies + 1 if correction else 0
        if self._bad_replies >= BAD_REPLIES:
            reason = f"the model gave {BAD_REPLIES} unusable replies in a row. The last was told: {correction}"
            raise JobFailed(reason, model_fault="malformed")
        # Any earlier step counts, not just the last, so that a cycle of several is noticed too.
        self._repeats = self._repeats + 1 if hash(exchange) in self._seen else 0
        self._seen.add(hash(exchange))
        if self._repeats >= REPEATS_TO_END:
            raise JobFailed("the model kept repeating the same calls with the same results", model_fault="repeating")
        if self._repeats == REPEATS_TO_WARN:
            return "You are repeating the same calls with the same results. Try something else, or decline."
        return None
