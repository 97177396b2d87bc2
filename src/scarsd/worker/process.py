"""Runs one worker: it locks its folder, has an agent do the job in a checkout, and always ends its transcript."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

import psutil

from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Process, Record
from scarsd.contracts.results import Job, Result
from scarsd.contracts.settings import Role
from scarsd.storage.blobs import write_atomically
from scarsd.storage.locks import claim
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.limits import Limits
from scarsd.worker.loop import run_tool_loop
from scarsd.worker.recorder import Recorder
from scarsd.worker.signals import STOP_SIGNALS, Interrupted, Interrupts
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.two_shells import TwoShells

# An agent works in the shells' checkout until it has a result, or raises JobFailed. The lock, the deadline and the
# snapshot of the checkout are not its concern.
Agent = Callable[[Record, TwoShells, Recorder], Result]


def run_worker(root: Path, worker_id: str, on_claimed: Callable[[], None]) -> None:
    """Run the worker's job, unless another process is running it or already has."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # Until the record says whether they may be obeyed.
    repo = Repository.discover(root)
    folder = repo.state.worker(worker_id)
    lock = claim(folder.lock)
    if lock is None:
        return
    with lock:
        if folder.transcript.exists():
            return
        _detach_stdio(folder.stdio)
        record = Record.model_validate_json(folder.record.read_bytes())
        process = Process(pid=os.getpid(), started=psutil.Process().create_time())
        write_atomically(folder.process, process.model_dump_json().encode())
        keys = Keys(record.model, os.environ)
        recorder = Recorder(folder.transcript, keys)
        recorder.start(record)
        on_claimed()
        _run_and_record_outcome(repo, record, keys, recorder)


def _detach_stdio(log: Path) -> None:
    """Let go of the orchestrator's pipes, which a worker may outlive."""
    with Path(os.devnull).open("rb") as nothing, log.open("ab") as file:
        os.dup2(nothing.fileno(), 0)
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115  # What a library prints can quote a key.


def _run_and_record_outcome(repo: Repository, record: Record, keys: Keys, recorder: Recorder) -> None:
    def abandon(interruption: Interrupted) -> NoReturn:
        recorder.end(interruption.outcome, reason=str(interruption))
        os._exit(1)

    interrupts = Interrupts(record.allowance.seconds, stoppable=record.job.role is not Role.CRITIC, abandon=abandon)
    try:
        try:
            interrupts.arm()
            agent = partial(run_tool_loop, repo, keys, Limits(record.allowance))
            result, commit = _do_job(repo, record, agent, recorder, on_result=interrupts.disarm)
        finally:
            interrupts.disarm()
    except Interrupted as interruption:
        recorder.end(interruption.outcome, reason=str(interruption))
    except JobFailed as failure:
        recorder.end("failed", reason=str(failure), permanent=failure.permanent, model_fault=failure.model_fault)
    except (SetupError, OSError) as error:
        recorder.end("failed", reason=str(error))
    except Exception as error:
        os.write(2, keys.hide(traceback.format_exc()).encode(errors="replace"))
        recorder.end("failed", reason=f"it crashed with {error!r}. The traceback is in stdio.log, by its transcript")
    else:
        recorder.end("exited", result=result, commit=commit)


def _do_job(
    repo: Repository, record: Record, agent: Agent, recorder: Recorder, on_result: Callable[[], None]
) -> tuple[Result, str | None]:
    history = record.job.role is Role.ARCHAEOLOGIST
    with lease(repo, record.commit, history=history, confined=record.environment.sandbox.is_confined) as checkout:
        with TwoShells(repo, checkout, record.base, record.environment, history=history) as shells:
            result = agent(record, shells, recorder)
            on_result()
            if record.job is Job.FIX:
                shells.own.keep_installed()  # Its last edit may have been to a manifest, which a lock file must follow.
        if record.job.role is not Role.TDD:
            return result, None
        return result, repo.candidate(checkout.snapshot(record.leftover_files), record.base)
