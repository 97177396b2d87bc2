"""What the ledger knows about one worker."""

from dataclasses import dataclass
from typing import Literal

from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.record import Record
from scarsd.contracts.results import Decline, Retraction
from scarsd.contracts.transcript import Outcome
from scarsd.ledger.entries import Declined, Ending, Failed, Item

Commitment = Literal["open", "fulfilled", "declined", "delegated", "failed", "expired"]


@dataclass
class Worker:
    """One job given to one model. `ending` says whether it finished, and `attestation` whether its work was good."""

    record: Record
    items: tuple[Item, ...]
    started: float
    # These three are copied when the job is assigned, because a worker can outlive a resume or `run --fresh`.
    run_number: int
    against: str
    tolerated: int
    ended: float | None = None
    ending: Ending | None = None
    successor: str | None = None
    attestation: Literal["sound", "flagged"] | None = None

    @property
    def outcome(self) -> Outcome | None:
        if isinstance(self.ending, Failed):
            return self.ending.outcome
        return "exited" if self.ending else None

    @property
    def program(self) -> ProgramRun | None:
        return self.ending.program if self.ending else None

    @property
    def was_cut_short(self) -> bool:
        """Whether it failed by using up its share of `serve --max-usd`, which is not the model's fault."""
        allowance = self.record.allowance
        if not allowance.is_share or not isinstance(self.ending, Failed):
            return False
        return (self.ending.usage.usd or 0) >= (allowance.usd or 0)

    @property
    def commitment(self) -> Commitment:
        match self.ending:
            case None:
                return "open"
            case Declined():
                return "declined"
            case Failed() if self.successor:
                return "delegated"
            case Failed(outcome=outcome):
                return "expired" if outcome == "expired" else "failed"
        return "fulfilled"


@dataclass(frozen=True)
class Refusal:
    """A worker's refusal to finish: it declined the job, or found that the plan rests on something false."""

    worker: Worker
    result: Decline | Retraction
    commit: str | None
