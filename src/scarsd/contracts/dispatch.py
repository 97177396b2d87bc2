"""What an orchestrator keeps on disk about an attempt that it sent to a fleet."""

from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.transcript import Outcome


class MissingEnd(Frozen):
    """Why a worker's transcript has no `end` line."""

    outcome: Outcome = "lost"
    reason: str = "its process vanished before it handed anything in"


class Dispatch(Frozen):
    """Where an attempt was sent. It is written before sending, so that no attempt can be lost track of."""

    attempt: str
    place: str
    sent: bool = False
    node: str | None = None
    over: bool = False
    absence: MissingEnd = MissingEnd()

    def elsewhere(self, path: Path) -> SetupError:
        """The error for an attempt that is on another fleet. A second start would spend twice and evade a critic."""
        return SetupError(
            f"{self.attempt} was sent to the fleet at {self.place}, and has not been collected. Put that [fleet] back "
            f"until it has. If that fleet is gone for good, remove {path}."
        )
