"""A thread for asyncio, which Temporal's SDK needs and the rest of scarsd does not use."""

import asyncio
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import trio

T = TypeVar("T")
_UNWIND_S = 2


class Bridge:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    async def call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Await an asyncio coroutine from trio. Cancelling the caller cancels the coroutine."""
        done, token = trio.Event(), trio.lowlevel.current_trio_token()

        def wake(_: object) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        future.add_done_callback(wake)
        try:
            await done.wait()
        finally:
            future.cancel()
        return future.result()


@contextmanager
def open_bridge() -> Iterator[Bridge]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="temporal", daemon=True)
    thread.start()
    try:
        yield Bridge(loop)
    finally:
        asyncio.run_coroutine_threadsafe(_unwind(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


async def _unwind() -> None:
    if left := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in left:
            task.cancel()
        await asyncio.wait(left, timeout=_UNWIND_S)
