"""What each tool takes. The docstrings and descriptions are what the agent reads."""

from typing import Annotated, Literal

from pydantic import Field

from scarsd.api.arguments import Name
from scarsd.contracts.base import Frozen

# Many clients give up on a call after a minute.
LONGEST_CALL_S = 45

_Wait = Annotated[
    float, Field(ge=0, description=f"Seconds to wait for the result. No call waits longer than {LONGEST_CALL_S}.")
]
_Pool = Annotated[list[Name], Field(description="Models for this role, in place of those in the settings.")]


class Check(Frozen):
    """Prove a change by running the tests: a new test must fail without it and pass with it, and nothing may break.

    With no arguments it takes the checkout as it stands, uncommitted and new files included, and changes none of it.
    Call it before you say that work is done. Only the status `passed` is a pass; `open` says what to put right.
    """

    branch: Name | None = Field(None, description="A branch, a commit or A..B, in place of the checkout.")
    base: Name | None = Field(None, description="What the change would merge into. Usually main.")
    ticket: Name | None = Field(None, description="A ticket's id, file or URL. A paid model then reviews the change.")
    no_critic: bool = Field(False, description="Leave out the review, even with a ticket.")
    proof: Literal["auto", "red_green", "no_regression"] = Field(
        "auto", description="no_regression asks for no failing test. It is for a change that alters no behaviour."
    )
    pinned: bool = Field(False, description="Hold it if the tests accept a wrong version of a changed line.")
    wait_s: _Wait = LONGEST_CALL_S


class Run(Frozen):
    """Hand scarsd a ticket, or resume one. Its own models write a test and a fix, and deliver a branch with proof.

    This spends the user's model budget and takes minutes. It starts from the last commit, leaves the checkout alone,
    and goes on after you disconnect. Give either `ticket` or `message`, then follow it with `status`.
    """

    ticket: Name | None = Field(None, description="An id from tickets/, a file, or a tracker's key or URL.")
    message: str | None = Field(None, description="The ticket's text, with a title on the first line.")
    base: Name | None = Field(None, description="Start from this commit, not HEAD.")
    archaeologist: _Pool = []
    tdd: _Pool = []
    triage: _Pool = []
    rounds: int | None = Field(None, description="How many tries each job gets.")
    fresh: bool = Field(False, description="Start over with today's ticket, base and settings.")
    plan_only: bool = Field(False, description="Stop once there is a plan to read.")
    feedback: Name | None = Field(None, description="A file of feedback, to reopen a delivered ticket with.")
    rebase: bool = Field(False, description="Move a delivered branch onto HEAD, or onto base.")
    pr: bool = Field(False, description="Push the delivered branch, and open a pull request.")
    wait_s: _Wait = 0


class Status(Frozen):
    """Say where a ticket or a check stands. Without one, list them, with those that need a person first."""

    ticket: Name | None = Field(None, description="The `ticket` of an earlier result.")
    all: bool = Field(False, description="List every finished ticket, not the last ten.")
    wait_s: _Wait = 0


class Diff(Frozen):
    """Show a ticket's latest change as a patch, delivered or not."""

    ticket: Name = Field(description="The `ticket` of an earlier result.")
