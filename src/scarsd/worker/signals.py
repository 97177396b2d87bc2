"""How a worker is ended from outside its loop: by its deadline, or by a request to stop."""

import faulthandler
import signal
from collections.abc import Callable
from typing import NoReturn

from scarsd.contracts.transcript import Outcome

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
GRACE_S = 5.0
LAST_RESORT_S = 60.0


class Interrupted(BaseException):
    """The deadline passed or a stop came. It is no Exception, which litellm would report as a provider's error."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome: Outcome = outcome


class Interrupts:
    """Raises `Interrupted` in the main thread, once. If that has not ended the worker in time, calls `abandon`."""

    def __init__(self, seconds: float, *, stoppable: bool, abandon: Callable[[Interrupted], NoReturn]) -> None:
        self._seconds = seconds
        self._stoppable = stoppable
        self._abandon = abandon
        self._raised: Interrupted | None = None
        self._armed = False

    def arm(self) -> None:
        """Start the clock, and let through any signal that was held back until now."""
        self._armed = True
        for number in STOP_SIGNALS:
            # A critic too has a handler, since its commands would inherit SIG_IGN.
            signal.signal(number, self._on_stop)
        signal.signal(signal.SIGALRM, self._on_alarm)
        # Python runs no handler while it is stuck in C. This watchdog needs no interpreter.
        faulthandler.dump_traceback_later(self._seconds + LAST_RESORT_S, exit=True, file=2)
        signal.setitimer(signal.ITIMER_REAL, max(self._seconds, 0.001))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, (*STOP_SIGNALS, signal.SIGALRM))

    def disarm(self) -> None:
        """Ignore further signals and call off the watchdog, so that neither can lose a finished result."""
        self._armed = False
        faulthandler.cancel_dump_traceback_later()

    def _on_stop(self, *_: object) -> None:
        if self._armed and self._stoppable and not self._raised:
            self._raise(Interrupted("stopped", "it was asked to stop"))

    def _on_alarm(self, *_: object) -> None:
        if not self._armed:
            return
        if self._raised:
            self._abandon(self._raised)
        self._raise(Interrupted("expired", f"it ran past its {self._seconds:g} s (budget.worker_s)"))

    def _raise(self, interruption: Interrupted) -> NoReturn:
        self._raised = interruption
        signal.setitimer(signal.ITIMER_REAL, GRACE_S)
        raise interruption
