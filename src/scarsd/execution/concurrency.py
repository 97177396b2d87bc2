"""Runs tasks and threads under trio."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.workspace.sandbox.shell import Cancelled

P = ParamSpec("P")
T = TypeVar("T")


@asynccontextmanager
async def tasks() -> AsyncIterator[trio.Nursery]:
    """Open a nursery that raises errors of one kind as the first of them, so that callers can catch it by type.

    What the others say is added to it as notes. Errors of different kinds stay a group, or catching one would hide all.
    """
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
    except ExceptionGroup as group:
        first, *others = errors = group.exceptions
        if len({SetupError if isinstance(each, SetupError | OSError) else type(each) for each in errors}) > 1:
            raise
        for text in map(_describe, others):
            if text not in _describe(first):
                first.add_note(text)
        raise first from first.__cause__


def _describe(error: Exception) -> str:
    return explain(error) if isinstance(error, SetupError | OSError) else repr(error)


@asynccontextmanager
async def beside(task: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Run a task for no longer than the block."""
    async with tasks() as nursery:
        nursery.start_soon(task)
        yield
        nursery.cancel_scope.cancel()


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await trio.to_thread.run_sync(partial(function, *args, **kwargs))


async def in_abandoned_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking work that is safe to leave at any point. Cancelling does not wait for it."""
    return await trio.to_thread.run_sync(partial(function, *args, **kwargs), abandon_on_cancel=True)


async def in_cancellable_thread(function: Callable[[threading.Event], T]) -> T:
    """Run blocking work that watches an event. Cancelling sets the event, and waits for the work to clean up."""
    cancel = threading.Event()

    async def relay() -> None:
        try:
            await trio.sleep_forever()
        finally:
            cancel.set()

    async with beside(relay):
        try:
            result = await trio.to_thread.run_sync(function, cancel, limiter=trio.CapacityLimiter(1))
        except Cancelled:
            await trio.lowlevel.checkpoint()
            raise
    return result


@contextmanager
def no_stop_requests() -> Iterator[AsyncIterator[int]]:
    """Open a stream of stop requests that stays empty, for a caller that never asks for a stop."""
    sender, receiver = trio.open_memory_channel[int](0)
    with sender, receiver:
        yield receiver
