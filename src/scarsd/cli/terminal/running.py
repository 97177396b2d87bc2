"""The terminal's side of the commands that drive tickets: their input, their signals and their results."""

import json
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

import trio

from scarsd.api.driving import Frontend, RunResult
from scarsd.api.run import PlannedRun
from scarsd.cli.terminal.live import show_progress
from scarsd.cli.terminal.outcome import headline, print_answers, print_outcome
from scarsd.cli.terminal.screen import hang, new_console, print_notice
from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import LIMIT
from scarsd.contracts.frontend import stop_signals
from scarsd.contracts.settings import DEFAULT_USD, Budget, Role
from scarsd.contracts.text import printable
from scarsd.views.next_commands import NextCommand
from scarsd.views.summary import Summary


def read_stdin(*names: str | None) -> bytes:
    """Read standard input if one of the names is `-`. One byte over the limit shows that it is too long."""
    return sys.stdin.buffer.read(LIMIT + 1) if "-" in names else b""


def receive_signals() -> AbstractContextManager[AsyncIterator[int]]:
    return trio.open_signal_receiver(*stop_signals())


def terminal_frontend(*, stderr: bool) -> Frontend:
    return Frontend(print_notice, receive_signals, partial(show_progress, console=new_console(stderr=stderr)))


def print_result(result: RunResult, *, as_json: bool) -> None:
    if as_json:
        _print_json([report.summary.model_dump(mode="json") for report in result.reports], result.ticket_count)
    else:
        console = new_console()
        for report in result.reports:
            console.print()
            print_outcome(console, report)
    if result.error:
        raise SetupError(result.error)


def print_detached(summaries: Sequence[Summary], *, as_json: bool) -> None:
    if as_json:
        _print_json([summary.model_dump(mode="json") for summary in summaries], len(summaries))
        return
    console = new_console()
    for summary in summaries:
        hang(console, "", headline(summary))
    console.print()
    status = NextCommand(command="scarsd status --watch", does="see how they stand")
    print_answers(console, [status, NextCommand(command="scarsd tail -f", does="watch the workers")])


def print_planned(plans: Sequence[PlannedRun], *, as_json: bool) -> None:
    if as_json:
        _print_json([_as_json(plan) for plan in plans], len(plans))
        return
    for plan in plans:
        settings, sandbox = plan.settings, plan.settings.sandbox
        rows = {role.value: ", ".join(model.id for model in settings.pool(role)) for role in Role}
        rows["tests"] = settings.tests.command or ""
        rows["sandbox"] = f"{sandbox.backend}, lending {', '.join(sandbox.share or ()) or 'nothing'}"
        rows["budget"] = _limits(settings.budget)
        if plan.pull_request:
            rows["pull request"] = f"into {plan.pull_request.into} of {plan.pull_request.forge.project}"
        if settings.fleet.place:
            rows["fleet"] = settings.fleet.place
        print(f"Would {plan.action} {plan.ticket}, from {plan.base[:12]}:")
        print(printable("\n".join(f"  {label:<14}{value}" for label, value in rows.items())))


def _as_json(plan: PlannedRun) -> dict[str, object]:
    shown = plan.settings.model_dump(mode="json")
    shown["budget"]["tokens"] = plan.settings.budget.token_limit  # Scripts read a number here.
    into = plan.pull_request.into if plan.pull_request else None
    return {
        "ticket": plan.ticket,
        "action": plan.action,
        "base": plan.base,
        "settings": shown,
        "pull_request_into": into,
    }


def _print_json(objects: Sequence[object], ticket_count: int) -> None:
    print(json.dumps(objects[0] if ticket_count == len(objects) == 1 else objects, indent=2))


def _limits(budget: Budget) -> str:
    if budget.tokens is None:
        usd = budget.usd or DEFAULT_USD
        return f"${usd:.2f}, {budget.token_limit:,} tokens of models without a price, {budget.rounds} rounds"
    return f"{budget.tokens:,} tokens, {budget.rounds} rounds" + (f", ${budget.usd}" if budget.usd else "")
