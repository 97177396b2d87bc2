"""Turns the signals that this process receives into requests to stop."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager

import trio

from scarsd.contracts.frontend import stop_signals


def receive_signals() -> AbstractContextManager[AsyncIterator[int]]:
    return trio.open_signal_receiver(*stop_signals())
