"""Where things are under `<git common dir>/scarsd/`."""

from dataclasses import dataclass
from pathlib import Path

from scarsd.storage.blobs import Blobs


@dataclass(frozen=True)
class WorkerDir:
    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / "record.json"

    @property
    def transcript(self) -> Path:
        return self.folder / "transcript.jsonl"

    @property
    def lock(self) -> Path:
        """Held by the worker for as long as it lives."""
        return self.folder / "lock"

    @property
    def process(self) -> Path:
        return self.folder / "process.json"

    @property
    def dispatch(self) -> Path:
        """There only if the worker was sent to a fleet."""
        return self.folder / "dispatch.json"

    @property
    def stdio(self) -> Path:
        return self.folder / "stdio.log"


@dataclass(frozen=True)
class StateDir:
    folder: Path

    @property
    def ledger(self) -> Path:
        return self.folder / "ledger.sqlite"

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.folder / "blobs")

    @property
    def log(self) -> Path:
        return self.folder / "scarsd.log"

    @property
    def checkouts(self) -> Path:
        """Reused working trees. Deleting an idle one loses nothing."""
        return self.folder / "checkouts"

    @property
    def cache(self) -> Path:
        """Results that can be had again by running something."""
        return self.folder / "cache"

    @property
    def daemon_lock(self) -> Path:
        """Held by the daemon, and holds its pid."""
        return self.folder / "daemon.lock"

    @property
    def spend_log(self) -> Path:
        """What a daemon with a cap has spent. It outlasts a crash, but not a clean stop."""
        return self.folder / "night.jsonl"

    @property
    def polling(self) -> Path:
        """Why the daemon cannot read the tracker, while it cannot."""
        return self.folder / "polling.txt"

    @property
    def dismissed_scars(self) -> Path:
        """The ids of proposals that are no longer listed. It bears on no gate, so it is in no ticket's record."""
        return self.folder / "dismissed-scars.txt"

    def outbox_lock(self, ticket: str) -> Path:
        """Held by the one process that is pushing or posting for the ticket."""
        return self.folder / "locks" / f"{ticket}.outbox"

    @property
    def fleet(self) -> Path:
        """The name that this clone goes by in a fleet."""
        return self.folder / "fleet"

    def run_dispatch(self, name: str) -> Path:
        return self.cache / "fleet" / f"{name}.dispatch"

    def worker(self, worker_id: str) -> WorkerDir:
        return WorkerDir(self.folder / "workers" / worker_id)

    def ticket_lock(self, ticket: str) -> Path:
        """Held by the one process that drives the ticket."""
        return self.folder / "locks" / f"{ticket}.lock"
