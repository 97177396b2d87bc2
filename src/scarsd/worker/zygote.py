"""The process that pays for importing litellm once, and forks every worker.

It writes `ready` when it has loaded. For each line `{"repository": ROOT, "worker": ID}` that it reads, it forks, and
writes `forked` once the child holds its lock and has noted its process, or has exited. It ends with its input.

It must have one thread and no socket when it forks. So it never makes a call, not even to warm up: children would
inherit the connection, and receive each other's replies.
"""

import gc
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from scarsd.worker import process
from scarsd.worker.model.preload import preload


def serve(answers: int) -> None:
    preload()
    gc.freeze()  # A collection in a worker would touch, and so copy, every page that it shares.
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps. A worker's lock tells when it has ended.
    with suppress(BrokenPipeError):
        os.write(answers, b"ready\n")
        for line in sys.stdin.buffer:
            _fork(line, answers)
            os.write(answers, b"forked\n")


def _fork(request: bytes, answers: int) -> None:
    wait_end, claim_end = os.pipe()
    if os.fork() == 0:
        os.close(answers)
        os.close(wait_end)
        _become_worker(request, claim_end)
    os.close(claim_end)
    os.read(wait_end, 1)  # Returns when the child closes its end, or dies.
    os.close(wait_end)


def _become_worker(request: bytes, claim_end: int) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Or every command's exit status would be lost.
        fields = json.loads(request)
        process.run_worker(Path(fields["repository"]), fields["worker"], on_claimed=lambda: os.close(claim_end))
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
        os._exit(1)
    os._exit(0)
