"""Draws the progress of tickets while they run."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import trio
from rich.console import Console
from rich.live import Live
from rich.text import Text

from scarsd.api.progress import ProgressEvent, ProgressFeed, watch_progress
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.results import Job, Verdict
from scarsd.contracts.transcript import Call
from scarsd.ledger import entries
from scarsd.ledger.entries import Body
from scarsd.ledger.next_step import AddRepros, Collect, Deliver, Prove, RunBaseline, RunStages, Step, TryMutants, Work
from scarsd.ledger.state.history import History
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.narration import DOING, narrate, tests_done
from scarsd.views.text import clock, one_line, spend
from scarsd.views.tool_calls import action

_TICK_S = 0.25
# In a pipe, a run of the suite gets its first line after the one, and further lines at the other.
_LONG_RUN_S, _REPEAT_S = 5, 10
_STAGES = ("plan", "tests", "fix", "proof", "review", "deliver")
_STAGE_OF = {Job.PLAN: "plan", Job.TESTS: "tests", Job.FIX: "fix", Job.VERDICT: "review", Job.TRIAGE: "review"}


async def show_progress(folder: Path, tickets: Sequence[str], console: Console) -> None:
    """Print a line for each event until cancelled. A terminal also shows what is going on now."""
    began, drawn = time.time(), None
    counted_at: dict[str, float] = {}
    label_width = max(map(len, tickets)) + 2 if len(tickets) > 1 else 0
    live = Live(console=console, auto_refresh=False, transient=True) if console.is_interactive else None

    def print_line(ticket: str, at: float, speaker: str, text: str, colour: str = "") -> None:
        label = ticket.ljust(label_width) if label_width else ""
        hang(
            console, Text.assemble((f"{clock(at - began):>5} ", "dim"), label, (f"{speaker:<14}", "bold")), text, colour
        )

    def print_long_runs(feed: ProgressFeed) -> None:
        now = time.time()
        for ticket in (state.ticket.id for state, _ in feed.active_tickets()):
            runs = feed.test_runs(ticket) if now - counted_at.get(ticket, 0) >= _REPEAT_S else []
            if any(now - run.started >= _LONG_RUN_S for run in runs):
                counted_at[ticket] = now
                print_line(ticket, now, "scarsd", tests_done(runs))

    def print_events(events: Iterable[ProgressEvent]) -> None:
        for event in events:
            if live and isinstance(event.body, entries.Assigned):
                continue  # The rows at the bottom say who is at work.
            print_line(event.ticket, event.at, event.speaker, narrate(event.body), _colour(event.body))

    with watch_progress(folder, tickets) as feed, live or nullcontext():
        print_events(feed.running_workers())
        try:
            while True:
                print_events(feed.poll())
                if not live:
                    print_long_runs(feed)
                elif (frame := _frame(feed, began, console.width, console.height - 2)) != drawn:
                    live.update(drawn := frame, refresh=True)
                await trio.sleep(_TICK_S)
        except trio.Cancelled:
            print_events(feed.poll())
            raise


def _frame(feed: ProgressFeed, began: float, width: int, height: int) -> Text:
    """Draw as many tickets as fit, those with a worker first."""
    rows: list[Text] = []
    active = sorted(feed.active_tickets(), key=lambda each: not each[0].history.running)
    for shown, (state, step) in enumerate(active):
        more = list(_rows(feed, state, step, began))
        if rows and len(rows) + len(more) >= height:
            rows.append(Text(f"and {len(active) - shown} more", "dim"))
            break
        rows += more
    for row in rows:
        row.truncate(width, overflow="ellipsis")
    return Text("\n").join(rows)


def _rows(feed: ProgressFeed, state: TicketState, step: Step, began: float) -> Iterator[Text]:
    now = time.time()
    running = [(worker, feed.activity(worker)) for worker in state.history.running]
    spent = sum((activity.usage for _, activity in running), state.history.spent)
    yield Text()
    yield Text.assemble(plain(state.ticket.id, "bold"), (f"  {clock(now - began)}  {spend(spent)}", "dim"))
    yield _stages(state, step)
    for worker, activity in running:
        record, latest = worker.record, "starting"
        if activity.latest:
            latest = action(activity.latest) if isinstance(activity.latest, Call) else activity.latest.text
        doing = plain(f"  {DOING[record.job]}{f', on {activity.node}' if activity.node else ''}", "dim")
        yield Text.assemble("  ", (record.job.role, "bold"), "  ", plain(record.model.id), doing)
        yield Text.assemble((f"  {clock(now - worker.started)}  ", "dim"), one_line(latest))
    if not running:
        yield Text.assemble("  ", ("scarsd", "bold"), (f"  {_own_work(step)}", "dim"))
    if runs := feed.test_runs(state.ticket.id):
        yield Text(f"  {tests_done(runs)}", "dim")


def _colour(body: Body) -> str:
    match body:
        case entries.Failed() | entries.Responded(result=Verdict(verdict="fail")):
            return "red"
        case entries.Delivered() | entries.Responded(result=Verdict()):
            return "green"
        case entries.Staged(run=run) if run.exit_code != 0:
            return "yellow" if run.problem else "red"
        case entries.Declined() | entries.Stopped():
            return "yellow"
    return ""


def _stages(state: TicketState, step: Step) -> Text:
    jobs = state.planning.plan.jobs if state.planning.plan else (Job.TESTS, Job.FIX)
    current = _stage(state.history, step)
    names = [name for name in _STAGES if name not in (Job.TESTS, Job.FIX) or name in (*jobs, current)]
    row = Text()
    for index, name in enumerate(names):
        if index < names.index(current):
            row.append(f"  ✓ {name}", "green")
        elif name == current:
            row.append(f"  ● {name}", "bold cyan")
        else:
            row.append(f"  · {name}", "dim")
    return row


def _stage(history: History, step: Step) -> str:
    match step:
        case Collect():
            return _STAGE_OF[history.running[0].record.job]
        case Work(job=job):
            return _STAGE_OF[job]
        case AddRepros() | Prove(reach="red"):
            return "tests"
        case Prove() | RunStages() | TryMutants():
            return "proof"
        case Deliver():
            return "deliver"
    return "plan"


def _own_work(step: Step) -> str:
    match step:
        case RunBaseline():
            return "running the suite on the untouched code"
        case Prove(reach="red"):
            return "running the new tests without the fix"
        case Prove():
            return "running old and new tests on old and new code"
        case RunStages():
            return "running your stages"
        case TryMutants():
            return "running the tests on wrong versions of the change"
        case Work(job=job):
            return f"waiting for the {job.role} to start"
    return "recording"
