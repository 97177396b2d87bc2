"""Starts, resumes or reopens tickets: here, in the background, or only as a dry run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import trio

from scarsd.api.driving import Frontend, RunResult, drive_tickets
from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.settings import Settings
from scarsd.execution.choice import open_executor
from scarsd.execution.zygote import Zygote
from scarsd.ledger.entries import Opened, Reopened
from scarsd.ledger.entries.services import PullAsked
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.background import leave_to_background
from scarsd.orchestrator.intake.named import Intake
from scarsd.orchestrator.intake.ticket import RunRequest
from scarsd.orchestrator.intake.ticket_run import TicketRun, fleet_for
from scarsd.orchestrator.pull_requests.planner import PullRequestPlanner
from scarsd.orchestrator.session import Session
from scarsd.settings.files import fleet_in_files
from scarsd.storage.locks import is_held
from scarsd.trackers.lookup import require_one_source
from scarsd.views.summary import Summary, summarize
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class RunOptions:
    """The flags of `scarsd run`."""

    flags: Mapping[str, object] = field(default_factory=dict)
    """Settings to override, by their dotted keys."""
    base: str | None = None
    fresh: bool = False
    plan_only: bool = False
    pull: bool = False
    rebase: bool = False
    feedback: str | None = None
    """The name of a file of feedback."""
    stdin: bytes = b""
    """The text of the ticket or the feedback that is named `-`."""
    agent: str | None = None
    """The coding agent that asks, as the ledger is to name it."""


def setting_flags(rounds: int | None, **pools: Sequence[str] | None) -> dict[str, object]:
    """Turn `--rounds` and each role's models into `RunOptions.flags`."""
    flags: dict[str, object] = {f"roles.{role}": list(pool) for role, pool in pools.items() if pool}
    return flags if rounds is None else flags | {"budget.rounds": rounds}


@dataclass(frozen=True)
class PlannedRun:
    """What `run` would do with a ticket. The action is start, resume, reopen or leave."""

    ticket: str
    action: str
    base: str
    settings: Settings
    pull_request: PullAsked | None


async def run_tickets(
    folder: Path, names: Sequence[str], options: RunOptions, frontend: Frontend | None = None
) -> RunResult:
    """Take each ticket as far as it goes without a person."""
    frontend = frontend or Frontend()
    repo = _repository(folder, names, options)
    with closing(Zygote(repo.state.log, repo.root)) as zygote, closing(Ledger(repo.state.ledger)) as ledger:
        if not (is_held(repo.state.daemon_lock) or fleet_in_files(repo).place):
            zygote.spawn()  # Its import takes seconds, and the tickets can be checked meanwhile.
        with _prepared(repo, ledger, folder, names, options, frontend.notify) as ticket_runs:
            return await drive_tickets(repo, ticket_runs, frontend, zygote)


def detach_tickets(folder: Path, names: Sequence[str], options: RunOptions, notify: Notify = ignore) -> list[Summary]:
    """Record the tickets, and leave them to the daemon or to a process in the background."""
    repo = _repository(folder, names, options)
    with (
        closing(Ledger(repo.state.ledger)) as ledger,
        _prepared(repo, ledger, folder, names, options, notify) as ticket_runs,
    ):
        trio.run(_hand_over, repo, ticket_runs, notify)
        return [summarize(repo, ticket_run.journal.state) for ticket_run in ticket_runs]


def plan_run(folder: Path, names: Sequence[str], options: RunOptions, notify: Notify = ignore) -> list[PlannedRun]:
    """Check the tickets and say what would run, without recording or spending anything."""
    repo = _repository(folder, names, options)
    with (
        closing(Ledger(repo.state.ledger)) as ledger,
        _prepared(repo, ledger, folder, names, options, notify, dry_run=True) as ticket_runs,
    ):
        return [_planned(ticket_run) for ticket_run in ticket_runs]


def _repository(folder: Path, names: Sequence[str], options: RunOptions) -> Repository:
    """Find the repository, after refusing flags that contradict each other."""
    given = ["--feedback"] if options.feedback is not None else []
    if options.rebase:
        given.append("--rebase")
    if given and (options.fresh or options.plan_only):
        given.append("--fresh" if options.fresh else "--plan-only")
    if len(given) > 1:
        raise SetupError(f"{given[0]} and {given[1]} do not go together. Give one at a time.")
    if options.feedback is not None and (len(names) > 1 or names[0] == options.feedback == "-"):
        raise SetupError("--feedback is about one ticket. Name that one by its id.")
    return Repository.discover(folder)


@contextmanager
def _prepared(
    repo: Repository,
    ledger: Ledger,
    folder: Path,
    names: Sequence[str],
    options: RunOptions,
    notify: Notify,
    *,
    dry_run: bool = False,
) -> Iterator[list[TicketRun]]:
    """Check every ticket before the first one spends anything."""
    needs_keys = not is_held(repo.state.daemon_lock)
    request = RunRequest(
        options.flags, options.base, options.fresh, options.plan_only, options.pull, needs_keys, notify, options.agent
    )
    intake = Intake(repo, ledger, folder, request, options.stdin)
    ticket_runs: dict[str, TicketRun] = {}
    with closing(PullRequestPlanner(repo, request, dry_run=dry_run)) as planner:
        for name in names:
            journal = intake.journal(name)
            if options.rebase or options.feedback is not None:
                planner.catch_up(journal)
                ticket_run = intake.reopen(journal, options.feedback)
            else:
                ticket_run = intake.start_or_resume(journal, name)
            ticket_runs[journal.ticket] = replace(planner.add_to(ticket_run), agent=options.agent)
    yield list(ticket_runs.values())
    # Meanwhile another process may have opened another file of the same name.
    for ticket_run in ticket_runs.values():
        if isinstance(ticket_run.body, Opened) and not ticket_run.fresh and ticket_run.journal.links:
            require_one_source(repo, ticket_run.journal.state.ticket, ticket_run.body.ticket.source)


async def _hand_over(repo: Repository, ticket_runs: Sequence[TicketRun], notify: Notify) -> None:
    async with open_executor(repo, fleet_for(ticket_runs), notify=notify) as executor:
        session = Session(repo, executor)
        await session.admit(ticket_runs)
        if session.locks:
            leave_to_background(repo, session.locks)


def _planned(ticket_run: TicketRun) -> PlannedRun:
    body, journal = ticket_run.body, ticket_run.journal
    asked = next((each for each in ticket_run.exchanges if isinstance(each, PullAsked)), None)
    if isinstance(body, Opened):
        return PlannedRun(journal.ticket, "start", body.base, body.config.settings, asked)
    state = journal.state
    if asked is None and state.services.current:
        asked = state.services.current.asked
    if isinstance(body, Reopened):
        return PlannedRun(journal.ticket, "reopen", body.branch_base.base, body.config.settings, asked)
    if body:
        return PlannedRun(journal.ticket, "resume", state.opened.base, body.config.settings, asked)
    return PlannedRun(journal.ticket, "leave", state.opened.base, state.settings, asked)
