"""Works out the pull request for `run --pr`. One that could not be opened is refused before anything is spent."""

from dataclasses import replace
from functools import cached_property

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Settings
from scarsd.ledger.entries import Delivered, Opened, Reopened
from scarsd.ledger.entries.services import PullAsked, Retried
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.intake.ticket import RunRequest
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.orchestrator.pull_requests import upstream
from scarsd.settings.files import load
from scarsd.trackers.connections import Connections
from scarsd.trackers.protocols import Forge
from scarsd.workspace.git.repository import Repository


class PullRequestPlanner:
    """Serves one `run`. A ticket that has no pull request, and needs none, costs no call to any service."""

    def __init__(self, repo: Repository, request: RunRequest, *, dry_run: bool) -> None:
        self._repo, self._request, self._dry_run = repo, request, dry_run
        self._connections = Connections()

    def close(self) -> None:
        self._connections.close()

    def catch_up(self, journal: Journal) -> None:
        """Before a delivered ticket is reopened, take in what people have pushed to its pull request."""
        if self._dry_run or not journal.links or not isinstance(journal.state.delivery.end, Delivered):
            return
        if asked := self._asked_before(journal.state):
            remote = self._connections.forge(asked.forge).fetch(self._repo, journal.state.ticket.branch)
            upstream.merge_pushed(self._repo, journal.state, remote)

    def add_to(self, ticket_run: TicketRun) -> TicketRun:
        state = ticket_run.journal.state if ticket_run.journal.links else None
        if isinstance(ticket_run.body, Opened):
            if not self._request.pull:
                return ticket_run
            return replace(ticket_run, exchanges=[self._for_new(ticket_run.body, state)])
        assert state, "a ticket that is not being opened has a record"
        if (asked := self._for_known(state, ticket_run)) is None:
            return ticket_run
        current = state.services.current
        if current is None or current.asked != asked:
            return replace(ticket_run, exchanges=[asked])
        return replace(ticket_run, exchanges=[Retried()]) if state.services.service_error else ticket_run

    @cached_property
    def _settings(self) -> Settings:
        return load(self._repo).settings

    def _asked(self, base: str, into: str | None = None) -> PullAsked:
        service = self._settings.forge_in_use
        into = into or upstream.choose_target(self._repo, self._connections.forge(service), base, self._request.base)
        return PullAsked(forge=service, into=into, watch=self._settings.watch)

    def _asked_before(self, state: TicketState) -> PullAsked | None:
        """The pull request that the ticket has asked for, under today's settings."""
        if not state.is_publishing or (pull_request := state.services.current) is None:
            return None
        pinned, service = pull_request.asked.forge, self._settings.forge_in_use
        forge = service if service.place == pinned.place else pinned
        return PullAsked(forge=forge, into=pull_request.asked.into, watch=self._settings.watch)

    def _for_new(self, opened: Opened, earlier: TicketState | None) -> PullAsked:
        asked = self._asked(opened.base)
        require_openable(self._repo, self._connections.forge(asked.forge), opened, asked.into, earlier)
        return asked

    def _for_known(self, state: TicketState, ticket_run: TicketRun) -> PullAsked | None:
        name, pull_request, asked = state.ticket.id, state.services.pull_request, self._asked_before(state)
        base = ticket_run.body.branch_base.base if isinstance(ticket_run.body, Reopened) else state.opened.base
        pull = pull_request.pull if pull_request and asked else None
        if self._request.pull:
            if state.delivery.end and not isinstance(state.delivery.end, Delivered):
                raise SetupError(f"{name} is {state.delivery.end.kind}, and has no branch. Add --fresh to start over.")
            if _is_merged(state) and ticket_run.body is None:
                return None
            is_moving = asked is None or asked.forge.place != self._settings.forge_in_use.place
            if is_moving or (self._request.base and not pull):
                asked, pull = self._asked(base), None
        # Where nothing is to be spent and the pull request is asked for already, the sending itself finds any fault.
        if asked is None or (ticket_run.body is None and (pull or not self._request.pull)):
            return asked
        repo, forge = self._repo, self._connections.forge(asked.forge)
        into = forge.pull(pull.number).base if pull else asked.into
        tip = upstream.target_tip(repo, forge, into)
        upstream.require_public_base(repo, base, into, tip, name if state.delivery.end else None)
        forge.check_push(repo, state.ticket.branch, tip)
        return asked


def require_openable(repo: Repository, forge: Forge, opened: Opened, into: str, earlier: TicketState | None) -> None:
    branch, tip = opened.ticket.branch, upstream.target_tip(repo, forge, into)
    upstream.require_public_base(repo, opened.base, into, tip, None)
    forge.check_push(repo, branch, tip)
    for folder in (branch[:at] for at, character in enumerate(branch) if character == "/"):
        if forge.fetch(repo, folder):
            raise SetupError(f"The forge's branch {folder} is in the way of {branch}. Change delivery.branch.")
    authored = earlier.services.authored if earlier else set()
    if others := upstream.lost_commits(repo, forge.fetch(repo, branch), opened.base, authored, tip):
        raise upstream.branch_in_use(branch, others[0])


def _is_merged(state: TicketState) -> bool:
    """Whether the last delivery is in a pull request that was merged."""
    pull_request = state.services.pull_request
    if pull_request is None or pull_request.ended != "merged":
        return False
    return pull_request.pushed == state.delivery.deliveries[-1].commit
