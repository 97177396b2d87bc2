"""Checks the change of a coding agent's turn, and leaves nothing on the record: a day has hundreds of turns."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.api.check import PreparedCheck, run_check
from scarsd.api.turns import TurnChange
from scarsd.orchestrator.intake.check import CheckRequest, open_check
from scarsd.orchestrator.intake.revisions import Revisions
from scarsd.storage.blobs import Blobs
from scarsd.storage.locks import try_lock
from scarsd.storage.state_dir import StateDir
from scarsd.views.outcome import TicketReport
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import remove

# A slot serves several checks, because one turn's green run is the next one's baseline.
_CHECKS_A_SLOT = 10


@dataclass(frozen=True)
class _SlotState(StateDir):
    """Sends all that grows with each check to a slot. Checkouts, installations and builds stay shared."""

    slot: Path

    @property
    def ledger(self) -> Path:
        return self.slot / "ledger.sqlite"

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.slot / "blobs")

    @property
    def log(self) -> Path:
        return self.slot / "scarsd.log"

    @property
    def suites(self) -> Path:
        return self.slot / "suites"

    @property
    def locks(self) -> Path:
        return self.slot / "locks"


@dataclass(frozen=True)
class _SlotRepository(Repository):
    slot: Path

    @property
    def state(self) -> StateDir:
        return _SlotState(super().state.folder, self.slot)

    def keep(self, name: str, commit: str) -> None:
        """Make no ref, so that git collects the turn's objects in time."""


def check_turn(repo: Repository, change: TurnChange) -> TicketReport:
    with _lease_slot(repo.state.turns) as slot:
        repo = _SlotRepository(repo.root, repo.common, slot)
        opened = open_check(repo, CheckRequest(Revisions(change.commit, "turn", change.base)))
        return trio.run(run_check, PreparedCheck(repo, opened, ())).reports[0]


@contextmanager
def _lease_slot(folder: Path) -> Iterator[Path]:
    """Reserve a folder that no other check is using. It is emptied once it has served enough of them."""
    for number in itertools.count():
        slot = folder / str(number)
        if lock := try_lock(slot.with_suffix(".lock")):
            with lock:
                # The lock's file counts the checks, with a byte for each.
                if lock.tell() >= _CHECKS_A_SLOT:
                    remove(slot)
                    lock.truncate(0)
                lock.write(b".")
                lock.flush()
                slot.mkdir(exist_ok=True)
                yield slot
            return
