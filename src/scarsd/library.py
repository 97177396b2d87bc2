"""The Python API. Each function takes its command's arguments, prints nothing, and blocks until it has a result."""

import inspect
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial, wraps
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar, overload

import trio
from pydantic import ValidationError, validate_call

from scarsd.api import status as statuses
from scarsd.api import verify as verifying
from scarsd.api.arguments import Name, bad_arguments
from scarsd.api.check import prepare_check, run_check
from scarsd.api.driving import Frontend, RunResult
from scarsd.api.run import RunOptions, detach_tickets, run_tickets, setting_flags
from scarsd.api.verify import Verification
from scarsd.contracts.base import SetupError as Error
from scarsd.contracts.base import correctable, explain
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.text import storable
from scarsd.views.summary import Summary

__all__ = ["Error", "Summary", "Verification", "check", "run", "status", "verify"]

P = ParamSpec("P")
T = TypeVar("T")
_POLL_S = 0.05


def _public(function: Callable[P, T]) -> Callable[P, T]:
    """Check the arguments, and raise `Error` wherever the command would exit 2."""
    validated = validate_call(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return validated(*args, **kwargs)
        except Exception as error:
            if isinstance(error, ValidationError) and error.title == function.__name__:
                raise bad_arguments(error.title, error, list(inspect.signature(function).parameters)) from None
            if (cause := correctable(error)) is None or type(error) is Error:
                raise
            raise Error(explain(cause)) from error

    return call


@_public
def check(
    branch: Name | None = None,
    *,
    base: Name | None = None,
    ticket: Name | None = None,
    critic: Name | Sequence[Name] = (),
    no_critic: bool = False,
    no_sandbox: bool = False,
    proof: Literal["auto", "red_green", "no_regression"] = "auto",
    pinned: bool = False,
    waive: Name | Sequence[Name] = (),
    because: str = "",
    cwd: Name | Path = ".",
    notify: Notify = ignore,
) -> Summary:
    """Prove a branch, a commit or a range, or else the checkout as it stands.

    A change that fails is a result, not an error: look at `status`, and at `open` for the reasons.
    """
    prepared = prepare_check(
        _folder(cwd),
        branch,
        base=base,
        ticket=ticket,
        critics=_several(critic),
        with_critic=not no_critic,
        sandbox=not no_sandbox,
        proof=None if proof == "auto" else proof,
        pinned=pinned,
        waive=_several(waive),
        because=because,
        notify=notify,
    )
    return _drive(partial(run_check, prepared), notify)


@_public
def run(
    ticket: Name | None = None,
    *,
    message: str | None = None,
    archaeologist: Name | Sequence[Name] = (),
    tdd: Name | Sequence[Name] = (),
    critic: Name | Sequence[Name] = (),
    triage: Name | Sequence[Name] = (),
    base: Name | None = None,
    rounds: int | None = None,
    fresh: bool = False,
    feedback: Name | Path | None = None,
    rebase: bool = False,
    pr: bool = False,
    plan_only: bool = False,
    detach: bool = False,
    cwd: Name | Path = ".",
    notify: Notify = ignore,
) -> Summary:
    """Start or resume a ticket, and take it as far as it goes without a person.

    Give its id, file or URL as `ticket`, or its text as `message`. With `detach`, it goes on in the background.
    """
    if (ticket is None) == (message is None):
        raise Error("Give either ticket, which is an id, a file or a URL, or message, which is the ticket's text.")
    pools = {"archaeologist": archaeologist, "tdd": tdd, "critic": critic, "triage": triage}
    flags = setting_flags(rounds, **{role: _several(pool) for role, pool in pools.items()})
    file, text = None if feedback is None else str(feedback), storable(message or "").encode()
    options = RunOptions(flags, base, fresh, plan_only, pr, rebase, file, text)
    names = ["-" if ticket is None else ticket]
    if detach:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(detach_tickets, _folder(cwd), names, options, notify).result()[0]
    return _drive(partial(run_tickets, _folder(cwd), names, options), notify)


@overload
def status(ticket: str, *, cwd: str | Path = ".") -> Summary: ...
@overload
def status(ticket: None = None, *, all: bool = False, cwd: str | Path = ".") -> tuple[Summary, ...]: ...
@_public
def status(ticket: Name | None = None, *, all: bool = False, cwd: Name | Path = ".") -> Summary | tuple[Summary, ...]:
    """Say where a ticket or a check stands. Without one, list the open tickets and the last ten, or `all`, others."""
    if ticket is not None:
        return statuses.status(_folder(cwd), ticket).summary
    inbox = statuses.inbox(_folder(cwd), everything=all)
    if inbox.unusable:
        raise inbox.unusable[0]
    return tuple(view.summary for view in inbox.tickets)


@_public
def verify(
    name: Name | Path,
    *,
    allowed_signers: Name | Path | None = None,
    rerun: bool = False,
    cwd: Name | Path = ".",
    notify: Notify = ignore,
) -> Verification:
    """Recheck a ticket's record, or a receipt's file. One that was tampered with has `verified` false."""
    signers = None if allowed_signers is None else Path(allowed_signers)
    return verifying.verify(_folder(cwd), str(name), allowed_signers=signers, rerun=rerun, notify=notify)


def _folder(cwd: str | Path) -> Path:
    if not Path(cwd).is_dir():
        raise Error(f"There is no folder {cwd}. Give cwd a folder of a git checkout.")
    return Path(cwd).absolute()


def _several(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _drive(work: Callable[[Frontend], Awaitable[RunResult]], notify: Notify) -> Summary:
    """Work in another thread, so that the caller keeps its own event loop and its signal handlers."""
    interrupted = threading.Event()

    async def stop_requests() -> AsyncIterator[int]:
        while not interrupted.is_set():
            await trio.sleep(_POLL_S)
        yield signal.SIGINT

    with ThreadPoolExecutor(1) as pool:
        try:
            result = pool.submit(trio.run, work, Frontend(notify, lambda: nullcontext(stop_requests()))).result()
        finally:
            interrupted.set()  # After Ctrl-C, leaving the pool waits until the workers have stopped.
    return result.reports[0].summary
