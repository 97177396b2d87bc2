"""What `run` does between its arguments and its exit code."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import trio
from rich.console import Console

from scarsd.api.reopen import ReopenRequest
from scarsd.cli.terminal.live import show_progress
from scarsd.cli.terminal.outcome import headline, print_answers, print_outcome
from scarsd.cli.terminal.screen import hang, new_console
from scarsd.cli.terminal.signals import receive_signals
from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import DEFAULT_USD, Budget, Role
from scarsd.contracts.text import printable
from scarsd.execution.choice import on_stderr, open_executor
from scarsd.execution.concurrency import beside
from scarsd.execution.zygote import Zygote
from scarsd.ledger.entries import Opened, Reopened
from scarsd.ledger.entries.services import PullAsked
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import next_outgoing
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.background import leave_to_background
from scarsd.orchestrator.intake.ticket import Admission, Opener, RunRequest, resumption
from scarsd.orchestrator.intake.ticket_run import TicketRun, fleet_for
from scarsd.orchestrator.pull_requests.planner import PullRequestPlanner
from scarsd.orchestrator.session import Session
from scarsd.settings.files import fleet_in_files
from scarsd.storage.locks import is_held
from scarsd.trackers.lookup import closed_notice, find_ticket, id_for, ticket_notices
from scarsd.views.next_commands import NextCommand
from scarsd.views.outcome import describe
from scarsd.views.summary import Summary, summarize
from scarsd.workspace.git.repository import Repository


def run_tickets(
    names: Sequence[str],
    request: RunRequest,
    again: ReopenRequest | None = None,
    *,
    dry_run: bool,
    detach: bool,
    as_json: bool,
) -> int:
    repo = Repository.discover(Path.cwd())
    served = is_held(repo.state.daemon_lock)
    request = replace(request, needs_keys=not served, notify=on_stderr)
    with closing(Ledger(repo.state.ledger)) as ledger, closing(Zygote(repo.state.log, repo.root)) as zygote:
        if not (served or detach or dry_run or fleet_in_files(repo).place):
            zygote.spawn()  # Its import takes seconds, and the checks below can run meanwhile.
        # Every ticket is checked before the first one spends anything.
        opener = Opener(repo, request)
        with closing(PullRequestPlanner(repo, request, dry_run=dry_run)) as petitioner:
            each = (_ticket_run(repo, ledger, name, request, opener, again, petitioner) for name in names)
            ticket_runs = list(
                {ticket_run.journal.ticket: petitioner.add_to(ticket_run) for ticket_run in each}.values()
            )
        journals = [ticket_run.journal for ticket_run in ticket_runs]
        if dry_run:
            _print_intentions(ticket_runs, as_json=as_json)
            return 0
        if detach:
            trio.run(_hand_over, repo, zygote, ticket_runs)
            return _report_detached(repo, journals, as_json=as_json)
        watch(repo, ledger, ticket_runs, new_console(stderr=as_json), zygote)
        return report(repo, journals, as_json=as_json)


def watch(
    repo: Repository, ledger: Ledger, ticket_runs: Sequence[TicketRun], console: Console, zygote: Zygote | None = None
) -> None:
    """Run the errands under the live view."""

    async def session() -> None:
        tickets = [ticket_run.journal.ticket for ticket_run in ticket_runs]
        async with (
            open_executor(repo, fleet_for(ticket_runs), zygote) as executor,
            beside(lambda: show_progress(repo.root, tickets, console)),
        ):
            await Session(repo, executor, receive_signals, on_stderr).run(ticket_runs)

    trio.run(session)
    if len(ticket_runs) == 1:
        _raise_errors([ticket_runs[0].journal])


async def _hand_over(repo: Repository, zygote: Zygote, ticket_runs: Sequence[TicketRun]) -> None:
    async with open_executor(repo, fleet_for(ticket_runs), zygote) as executor:
        session = Session(repo, executor)
        await session.admit(ticket_runs)
        if session.locks:
            leave_to_background(repo, session.locks)


def report(repo: Repository, journals: Sequence[Journal], *, as_json: bool) -> int:
    """Print where each ticket stands, and give the exit code."""
    for journal in journals:
        journal.refresh()
    states = [journal.state for journal in journals if journal.links]
    summaries = [summarize(repo, state) for state in states]
    if as_json:
        _print_json(summaries, len(journals))
    else:
        console = new_console()
        for state in states:
            console.print()
            print_outcome(console, describe(repo, state))
    _raise_errors(journals)
    if unsent := [each for each in summaries if each.service_error and each.status == "delivered"]:
        kept = "{0.branch} stays delivered, and `scarsd run {0.ticket}` tries again."
        raise SetupError("\n".join(f"{each.service_error}\n{kept.format(each)}" for each in unsent))
    is_cut_short = any(state.delivery.end and next_outgoing(state) for state in states)
    return max(exit_code(summaries), 4 if is_cut_short else 0)


def _report_detached(repo: Repository, journals: Sequence[Journal], *, as_json: bool) -> int:
    summaries = [summarize(repo, journal.state) for journal in journals]
    if as_json:
        _print_json(summaries, len(journals))
    else:
        console = new_console()
        for summary in summaries:
            hang(console, "", headline(summary))
        console.print()
        looks = {"scarsd status --watch": "see how they stand", "scarsd tail -f": "watch the workers"}
        print_answers(console, [NextCommand(command=command, does=does) for command, does in looks.items()])
    return max(summary.exit_code for summary in summaries)


def _print_json(summaries: Sequence[Summary], asked: int) -> None:
    objects = [summary.model_dump(mode="json") for summary in summaries]
    print(json.dumps(objects[0] if asked == len(objects) == 1 else objects, indent=2))


def _raise_errors(journals: Sequence[Journal]) -> None:
    """What was wrong with the environment is exit 2, whichever process met it."""
    stops = [journal.state.run.stop for journal in journals if journal.links and not journal.state.delivery.end]
    if errors := dict.fromkeys(stop.because for stop in stops if stop and stop.is_error):
        raise SetupError("\n".join(errors))


def exit_code(summaries: Sequence[Summary]) -> int:
    """The highest of the tickets' codes."""
    # A ticket that someone else is still driving was only being watched, and the watching was interrupted.
    return max((4 if summary.status == "running" else summary.exit_code for summary in summaries), default=4)


def _ticket_run(
    repo: Repository,
    ledger: Ledger,
    name: str,
    request: RunRequest,
    opener: Opener,
    again: ReopenRequest | None,
    petitioner: PullRequestPlanner,
) -> TicketRun:
    ticket = find_ticket(repo, Path.cwd(), name, sys.stdin.buffer) if name == "-" else None
    journal = Journal(ledger, ticket.id if ticket else id_for(repo, Path.cwd(), name))
    if (request.fresh or request.flags) and is_held(repo.state.ticket_lock(journal.ticket)):
        raise SetupError(
            f"{journal.ticket} is running in another process, so these flags would not apply. "
            "Leave them out to follow that run, or stop it first."
        )
    if journal.links and journal.state.is_check:
        raise SetupError(f"{journal.ticket} is a check, not a ticket. Repeat it: {journal.state.opened.command}")
    if again:
        petitioner.catch_up(journal)
        if (admission := again.admission(repo, journal, request)) is None:
            return TicketRun(journal, None)
    elif request.fresh or not journal.links:
        ticket = ticket or find_ticket(repo, Path.cwd(), name, sys.stdin.buffer)
        admission = Admission(opener.open(ticket), ticket_notices(ticket))
    elif journal.state.delivery.end or (request.plan_only and journal.state.planning.plan):
        return TicketRun(journal, None)
    else:
        try:
            ticket = ticket or find_ticket(repo, Path.cwd(), name, sys.stdin.buffer)
        except SetupError as error:  # The text is pinned, so a ticket outlives its file and its tracker.
            if journal.state.ticket.key:
                print(printable(f"Going on with {journal.ticket} as it was first read. {error}"), file=sys.stderr)
        admission = resumption(repo, journal.state, ticket, request)
        if ticket and ticket.is_closed and journal.state.is_from(admission.body.config.settings.tracker):
            admission.notices.append(closed_notice(ticket))
    for notice in admission.notices:
        print(printable(notice), file=sys.stderr)
    return TicketRun(journal, admission.body, request.fresh)


def _print_intentions(ticket_runs: Sequence[TicketRun], *, as_json: bool) -> None:
    objects: list[dict[str, object]] = []
    for ticket_run in ticket_runs:
        body, name = ticket_run.body, ticket_run.journal.ticket
        settings = body.config.settings if body else ticket_run.journal.state.settings
        base = body.base if isinstance(body, Opened) else ticket_run.journal.state.opened.base
        action = "start" if isinstance(body, Opened) else "resume" if body else "leave"
        if isinstance(body, Reopened):
            action, base = "reopen", body.branch_base.base
        asked = next((each for each in ticket_run.exchanges if isinstance(each, PullAsked)), None)
        if not (asked or isinstance(body, Opened)) and (current := ticket_run.journal.state.services.current):
            asked = current.asked
        shown = settings.model_dump(mode="json")
        shown["budget"]["tokens"] = settings.budget.token_limit  # Scripts read a number here.
        objects.append({"ticket": name, "action": action, "base": base, "settings": shown})
        objects[-1]["pull_request_into"] = asked and asked.into
        if as_json:
            continue
        rows = {role.value: ", ".join(model.id for model in settings.pool(role)) for role in Role}
        rows |= {
            "tests": settings.tests.command or "",
            "sandbox": f"{settings.sandbox.backend}, lending {', '.join(settings.sandbox.share or ()) or 'nothing'}",
            "budget": _limits(settings.budget),
        }
        rows |= {"pull request": f"into {asked.into} of {asked.forge.project}"} if asked else {}
        rows |= {"fleet": settings.fleet.place} if settings.fleet.place else {}
        print(f"Would {action} {name}, from {base[:12]}:")
        print(printable("\n".join(f"  {label:<14}{value}" for label, value in rows.items())))
    if as_json:
        print(json.dumps(objects[0] if len(objects) == 1 else objects, indent=2))


def _limits(budget: Budget) -> str:
    if budget.tokens is None:
        usd = budget.usd or DEFAULT_USD
        return f"${usd:.2f}, {budget.token_limit:,} tokens of models without a price, {budget.rounds} rounds"
    return f"{budget.tokens:,} tokens, {budget.rounds} rounds" + (f", ${budget.usd}" if budget.usd else "")
