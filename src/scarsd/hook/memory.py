"""What the hook remembers of one agent's session in one checkout, from one event to the next."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from scarsd.api.turns import TurnStart
from scarsd.contracts.base import digest
from scarsd.storage.blobs import write_atomically
from scarsd.storage.locks import held
from scarsd.workspace.git.repository import Repository

_SESSIONS_KEPT = 100
_TREES_KEPT = 50


class Memory(BaseModel):
    start: TurnStart | None = None
    next_start: TurnStart | None = None
    """Noted at a prompt. Only the event that follows shows whether the prompt began a turn."""
    blocks: int = 0
    was_sent_back: bool = False
    was_cut_off: bool = False
    """An agent that ends the hook shows no reply, so the person is told at the next prompt."""
    unproven: dict[str, str] = {}
    """The trees that the agent is not sent back for again, each with what the person is to be told."""
    settled: str | None = None
    """The last tree in which nothing was left for the agent to do."""

    def enter_turn(self, *, is_retry: bool) -> None:
        """Work out whether the turn that is ending is a new one. `is_retry` is what the agent says of it."""
        # An agent may take the hook's reason for a prompt, and some versions of Gemini CLI never say that they retry.
        if self.next_start and not (is_retry and self.was_sent_back):
            self.start, self.blocks, self.settled = self.next_start, 0, None
        elif not is_retry and not (self.start and self.was_sent_back):
            self.blocks = 0
        self.next_start, self.was_sent_back = None, False


@contextmanager
def remembering(repo: Repository, session: str) -> Iterator[Memory]:
    """Load the memory, and save it however the block ends. A damaged one is started afresh."""
    path = repo.state.turns / "sessions" / f"{_key(session)}-{_key(repo.root)}.json"
    repo.state.folder.mkdir(mode=0o700, exist_ok=True)
    # The hook may be in both the person's settings and the project's, and an agent runs the two at once.
    with held(path.with_suffix(".lock")):
        try:
            memory = Memory.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValueError):
            memory = Memory()
            _forget_old_sessions(path.parent)
        try:
            yield memory
        finally:
            memory.unproven = dict(list(memory.unproven.items())[-_TREES_KEPT:])
            write_atomically(path, memory.model_dump_json().encode())


def latest_prompt(repo: Repository, session: str) -> float:
    """Return when the session last got a prompt, in whichever worktree of the repository. 0 if it never did."""
    times = [0.0]
    for path in repo.state.turns.glob(f"sessions/{_key(session)}-*.json"):
        with suppress(FileNotFoundError, ValueError):
            memory = Memory.model_validate_json(path.read_bytes())
            times += [start.time for start in (memory.start, memory.next_start) if start]
    return max(times)


def _key(name: str | Path) -> str:
    return digest(ascii(name))[:16]


def _forget_old_sessions(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another session is doing the same.
        for path in sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime)[:-_SESSIONS_KEPT]:
            path.with_suffix(".lock").unlink(missing_ok=True)
            path.unlink()
