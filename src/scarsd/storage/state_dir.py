"""The paths of the files under `<git common dir>/scarsd/`."""

from dataclasses import dataclass
from pathlib import Path

from scarsd.storage.blobs import Blobs

# Node 20's `node --test` runs every test that it finds below the repository, even in .git, and skips only this name.
_UNSEARCHED = "node_modules"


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
        """The worker holds this lock for as long as it lives."""
        return self.folder / "lock"

    @property
    def process(self) -> Path:
        return self.folder / "process.json"

    @property
    def dispatch(self) -> Path:
        """It exists only if the worker was sent to a fleet."""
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
        """These working trees are reused. Deleting an idle one loses nothing."""
        return self.folder / "checkouts" / _UNSEARCHED

    @property
    def cache(self) -> Path:
        """Everything in this folder can be made again by running something."""
        return self.folder / "cache" / _UNSEARCHED

    @property
    def suites(self) -> Path:
        """The cached runs of the suite. They name files in `blobs`."""
        return self.cache / "suites"

    @property
    def setup_blobs(self) -> Blobs:
        """The lock files that `tests.setup` rewrote, which must last as long as its cached result."""
        return Blobs(self.folder / "blobs")

    @property
    def turns(self) -> Path:
        """What the stop hook remembers of coding agents' turns."""
        return self.cache / "turns"

    @property
    def locks(self) -> Path:
        return self.folder / "locks"

    @property
    def running(self) -> Path:
        """Each run of the suite keeps a file here while it lasts, which says how far it has got."""
        return self.cache / "running"

    @property
    def daemon_lock(self) -> Path:
        """The daemon holds this lock, and writes its pid in it."""
        return self.folder / "daemon.lock"

    @property
    def spend_log(self) -> Path:
        """It tracks spending against `serve --max-usd`. It outlasts a crash, but not a clean stop."""
        return self.folder / "night.jsonl"

    @property
    def polling(self) -> Path:
        """While the daemon cannot read the tracker, this file says why."""
        return self.folder / "polling.txt"

    @property
    def dismissed_scars(self) -> Path:
        """It lists the ids of dismissed proposals. They bear on no gate, so they are in no ticket's record."""
        return self.folder / "dismissed-scars.txt"

    def outbox_lock(self, ticket: str) -> Path:
        """The one process that is pushing or posting for the ticket holds this lock."""
        return self.locks / f"{ticket}.outbox"

    @property
    def fleet(self) -> Path:
        """It holds the name that this clone has in a fleet."""
        return self.folder / "fleet"

    def run_dispatch(self, name: str) -> Path:
        return self.cache / "fleet" / f"{name}.dispatch"

    def worker(self, worker_id: str) -> WorkerDir:
        return WorkerDir(self.folder / "workers" / worker_id)

    def ticket_lock(self, ticket: str) -> Path:
        """The one process that drives the ticket holds this lock."""
        return self.locks / f"{ticket}.lock"
