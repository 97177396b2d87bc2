"""A worker's life: claim its folder, do its job in a checkout, and end its transcript whatever happens."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import psutil

from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Process, Record
from scarsd.contracts.results import Job, Result
from scarsd.contracts.settings import Role
from scarsd.storage.blobs import Blobs, write_atomically
from scarsd.storage.locks import claim
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.limits import Limits
from scarsd.worker.loop import work
from scarsd.worker.model.conversation import Conversation
from scarsd.worker.model.provider import Provider
from scarsd.worker.recorder import Recorder
from scarsd.worker.signals import STOP_SIGNALS, Interrupted, Interrupts
from scarsd.worker.tools.toolbox import Toolbox
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.two_shells import TwoShells


def live(root: Path, worker_id: str, on_claimed: Callable[[], None]) -> None:
    """Be this worker, unless another process is or was."""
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
        _run_to_the_end(repo, record, keys, recorder)


def _detach_stdio(log: Path) -> None:
    """Let go of the orchestrator's pipes, which a worker may outlive."""
    with Path(os.devnull).open("rb") as nothing, log.open("ab") as file:
        os.dup2(nothing.fileno(), 0)
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115  # What a library prints can quote a key.


def _run_to_the_end(repo: Repository, record: Record, keys: Keys, recorder: Recorder) -> None:
    def abandon(interruption: Interrupted) -> NoReturn:
        recorder.end(interruption.outcome, reason=interruption.reason)
        os._exit(1)

    interrupts = Interrupts(record.allowance.seconds, stoppable=record.job.role is not Role.CRITIC, abandon=abandon)
    try:
        try:
            interrupts.arm()
            result, commit = _do_job(repo, record, keys, recorder, on_result=interrupts.disarm)
        finally:
            interrupts.disarm()
    except Interrupted as interruption:
        recorder.end(interruption.outcome, reason=interruption.reason)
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
    repo: Repository, record: Record, keys: Keys, recorder: Recorder, on_result: Callable[[], None]
) -> tuple[Result, str | None]:
    limits = Limits(record.allowance)
    provider = Provider(record.model, keys, limits, recorder)
    conversation = _opening(repo.state.blobs, record)
    history = record.job.role is Role.ARCHAEOLOGIST
    with lease(repo, record.commit, history=history) as checkout:
        with TwoShells(repo, checkout, record.base, record.environment, history=history) as shells:
            result = work(conversation, provider, Toolbox(record, repo, shells), limits, recorder)
            on_result()
            if record.job is Job.FIX:
                shells.own.keep_installed()  # Its last edit may have been to a manifest, which a lock file must follow.
        if record.job.role is not Role.TDD:
            return result, None
        return result, repo.candidate(checkout.snapshot(record.leftover_files), record.base)


def _opening(blobs: Blobs, record: Record) -> Conversation:
    system = "\n\n".join(blobs.get(name).decode(errors="replace") for name in (record.prompt, record.rubric) if name)
    return Conversation(system, blobs.get(record.brief).decode(errors="replace"))
