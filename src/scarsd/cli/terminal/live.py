"""The view while tickets run. It reads only what is on disk, so it follows another process's run as well as ours."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import trio
from rich.console import Console
from rich.live import Live
from rich.text import Text

from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.results import Job, Verdict
from scarsd.contracts.transcript import Call, Note, Usage
from scarsd.ledger import entries
from scarsd.ledger.entries import Body, Entry
from scarsd.ledger.journal import Journal
from scarsd.ledger.next_step import AddRepros, Collect, Deliver, Prove, RunBaseline, RunStages, Step, Work
from scarsd.ledger.state.history import History
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger
from scarsd.ledger.switch import ActivePromise, OpenRequest, switch
from scarsd.storage.transcripts import Follower
from scarsd.views.narration import DOING, narrate
from scarsd.views.summary import node_of
from scarsd.views.text import clock, one_line, spend
from scarsd.views.tool_calls import action
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.25
_STAGES = ("plan", "tests", "fix", "proof", "review", "deliver")
_STAGE_OF = {Job.PLAN: "plan", Job.TESTS: "tests", Job.FIX: "fix", Job.VERDICT: "review", Job.TRIAGE: "review"}
_BOOKKEEPING = (entries.Attested, entries.DeliveryPrepared, entries.Declared, entries.HandedOff, entries.Resumed)


async def show_progress(repo: Repository, ledger: Ledger, tickets: Sequence[str], console: Console) -> None:
    """Print a line for all that happens, until cancelled. A terminal also shows what is going on now."""
    width = max(map(len, tickets)) + 2 if len(tickets) > 1 else 0
    views = [_View(repo, Journal(ledger, ticket), console, ticket.ljust(width) if width else "") for ticket in tickets]
    board = Live(console=console, auto_refresh=False, transient=True) if console.is_interactive else None
    drawn = None
    with board or nullcontext():
        try:
            while True:
                for view in views:
                    view.print_news()
                if board and (frame := _frame(views, console.height - 2)) != drawn:
                    board.update(drawn := frame, refresh=True)
                await trio.sleep(_TICK_S)
        except trio.Cancelled:
            for view in views:
                view.print_news()
            raise


def _frame(views: Sequence["_View"], height: int) -> Text:
    """As many tickets as fit, those with a worker first."""
    rows: list[Text] = []
    going = sorted((view for view in views if view.is_going), key=lambda view: not view.has_worker)
    for shown, view in enumerate(going):
        more = list(view.rows())
        if rows and len(rows) + len(more) >= height:
            rows.append(Text(f"and {len(going) - shown} more", "dim"))
            break
        rows += more
    return Text("\n").join(rows)


@dataclass
class _Activity:
    """What a running worker did last, and has spent."""

    follower: Follower
    latest: str = "starting"
    usage: Usage = field(default_factory=Usage)

    def catch_up(self) -> None:
        for line in self.follower.new_lines():
            self.usage = line.usage
            if isinstance(line, Call | Note):
                self.latest = one_line(action(line) if isinstance(line, Call) else line.text)


class _View:
    """One ticket's part of the screen."""

    def __init__(self, repo: Repository, journal: Journal, console: Console, label: str) -> None:
        self._repo, self._journal, self._console, self._label = repo, journal, console, label
        self._began = time.time()
        self._activities: dict[str, _Activity] = {}
        self._told = len(journal.links)
        self._step = _step(journal.state) if journal.links else None
        for worker in journal.state.history.running if journal.links else ():
            self._say(self._began, worker.record.job.role, entries.Assigned(record=worker.record))

    @property
    def is_going(self) -> bool:
        return self._step is not None

    @property
    def has_worker(self) -> bool:
        return bool(self._journal.state.history.running)

    def print_news(self) -> None:
        if not self._journal.refresh():
            return
        state = self._journal.state
        for link in self._journal.links[self._told :]:
            if not isinstance(link.entry.body, _BOOKKEEPING):
                self._say(link.entry.at, _speaker(link.entry, state.history), link.entry.body)
        self._told, self._step = len(self._journal.links), _step(state)

    def _say(self, at: float, speaker: str, body: Body) -> None:
        # On a terminal, the rows at the bottom say who is at work.
        if isinstance(body, entries.Assigned) and self._console.is_interactive:
            return
        lead = Text.assemble((f"{clock(at - self._began):>5} ", "dim"), self._label, (f"{speaker:<14}", "bold"))
        hang(self._console, lead, narrate(body), _tone(body))

    def rows(self) -> Iterator[Text]:
        if self._step is None:
            return
        for row in self._rows(self._journal.state, self._step):
            row.truncate(self._console.width, overflow="ellipsis")
            yield row

    def _rows(self, state: TicketState, step: Step) -> Iterator[Text]:
        now = time.time()
        self._activities = {worker.record.id: self._activity(worker.record.id) for worker in state.history.running}
        spent = sum((activity.usage for activity in self._activities.values()), state.history.spent)
        yield Text()
        yield Text.assemble(plain(state.ticket.id, "bold"), (f"  {clock(now - self._began)}  {spend(spent)}", "dim"))
        yield _stages(state, step)
        for worker in state.history.running:
            record = worker.record
            node = node_of(self._repo, worker)
            doing = plain(f"  {DOING[record.job]}{f', on {node}' if node else ''}", "dim")
            yield Text.assemble("  ", (record.job.role, "bold"), "  ", plain(record.model.id), doing)
            yield Text.assemble((f"  {clock(now - worker.started)}  ", "dim"), self._activities[record.id].latest)
        if not state.history.running:
            yield Text.assemble("  ", ("scarsd", "bold"), (f"  {_own_work(step)}", "dim"))

    def _activity(self, worker: str) -> _Activity:
        activity = self._activities.get(worker) or _Activity(Follower(self._repo.state.worker(worker).transcript))
        activity.catch_up()
        return activity


def _step(state: TicketState) -> Step | None:
    case = None if state.delivery.end else switch(state)
    return case.step if isinstance(case, ActivePromise | OpenRequest) else None


def _speaker(entry: Entry, history: History) -> str:
    if isinstance(entry.body, entries.Assigned):
        return entry.body.record.job.role
    if isinstance(entry.body, entries.Ending):
        return history.workers[entry.body.worker].record.job.role
    return "scarsd"


def _tone(body: Body) -> str:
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
        ahead = index - names.index(current)
        mark, style = ("✓", "green") if ahead < 0 else ("●", "bold cyan") if ahead == 0 else ("·", "dim")
        row.append(f"  {mark} {name}", style)
    return row


def _stage(history: History, step: Step) -> str:
    match step:
        case Collect():
            return _STAGE_OF[history.running[0].record.job]
        case Work(job=job):
            return _STAGE_OF[job]
        case AddRepros() | Prove(reach="red"):
            return "tests"
        case Prove() | RunStages():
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
        case Work(job=job):
            return f"waiting for the {job.role} to start"
    return "recording"
