"""Describes a ticket's pull request, and any trouble with its forge or tracker."""

from typing import Literal

from scarsd.contracts.base import Frozen
from scarsd.contracts.text import counted, printable
from scarsd.ledger.entries import Delivered
from scarsd.ledger.outbox import AskQuestion, next_outgoing
from scarsd.ledger.state.ticket import TicketState


class PullRequest(Frozen):
    """Its `url` and `number` are null until it is open."""

    state: Literal["asked", "open", "merged", "closed"]
    url: str | None
    number: int | None
    into: str
    pushed: str | None
    repairs: int
    needs_person: bool


def pull_request(state: TicketState) -> PullRequest | None:
    if (pull_request := state.services.pull_request) is None:
        return None
    pull = pull_request.pull
    return PullRequest(
        state=pull_request.ended or ("open" if pull else "asked"),
        url=printable(pull.url) if pull else None,
        number=pull.number if pull else None,
        into=printable(pull_request.into),
        pushed=pull_request.pushed,
        repairs=state.delivery.repairs_pushed,
        needs_person=pull_request.handed_over is not None and not pull_request.ended,
    )


def service_error(state: TicketState) -> str | None:
    """Return the last error from the tracker or the forge, while there is still something to send there."""
    because = state.services.service_error
    return printable(because) if because and (state.is_publishing or next_outgoing(state)) else None


def pull_lines(state: TicketState) -> list[tuple[str, str]]:
    """Return each sentence about the pull request with its style. The line with the address has none."""
    lines, delivery = [], state.delivery
    if (pull := pull_request(state)) and pull.url:
        title = "Pull request" if pull.state == "open" else f"Pull request, {pull.state}"
        lines.append((f"{title}: {pull.url}", ""))
        if pull.state != "open" and isinstance(delivery.end, Delivered) and pull.pushed != delivery.end.commit:
            remedy = f"`scarsd run {state.ticket.id} --pr` opens another."
            lines.append((f"The last delivery was not pushed. {remedy}", "yellow"))
        if pull.needs_person:
            done = (
                f"{counted(state.delivery.feedback_rounds, 'round')} of feedback and {counted(pull.repairs, 'repair')}"
            )
            after = f"More came back on it after {done}, all that watch.repairs allows."
            lines.append((f"{after} It is yours to decide.", "yellow"))
    elif pull and state.is_publishing:
        lines.append((f"A pull request into {pull.into} is asked for, and not open yet.", "dim"))
    if because := service_error(state):
        lead = "The question is not on the ticket yet. " if isinstance(next_outgoing(state), AskQuestion) else ""
        lines.append((lead + because, "yellow"))
    return lines
