"""Reads an untrusted file in a process of its own, with limits on memory and CPU time.

Limits on size are not enough: a few megabytes can spell millions of validation errors, a billion critics, or one large
report many times over. And a parser written in Rust aborts when memory runs out, where Python would raise.
"""

import faulthandler
import multiprocessing
import os
import resource
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

import psutil

from scarsd.contracts.base import SetupError

MEMORY = 2 * 2**30
CPU_S = 600

T = TypeVar("T")


def run_bounded(work: Callable[[], T], name: str) -> T:
    """Call `work` in a child, and pass on what it returns or raises. `name` names the file in errors."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(work, sender), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            result, error = receiver.recv()
        except EOFError:
            raise SetupError(
                f"{name} takes more than {MEMORY // 2**20:,} MiB of memory or {CPU_S} s to check. "
                "Treat it as unverified, or have whoever made it run `scarsd verify TICKET`."
            ) from None
        finally:
            process.kill()
            process.join()
    if error:
        raise error
    return cast("T", result)


def _work(work: Callable[[], object], sender: Connection) -> None:
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    limits = {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + MEMORY,
        resource.RLIMIT_CPU: CPU_S,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        soft, hard = resource.getrlimit(kind)
        resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        sender.send((work(), None))
    except MemoryError:
        os._exit(1)
    except Exception as error:
        sender.send((None, error))
