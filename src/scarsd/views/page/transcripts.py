"""Prepares the workers' transcripts, cut to a size that a browser can hold."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import clipped, counted, printable
from scarsd.contracts.transcript import Call, End, Line, Note, Output, Reply
from scarsd.ledger.state.history import History
from scarsd.ledger.state.workers import Worker
from scarsd.storage.transcripts import Follower
from scarsd.views.tool_calls import action, details
from scarsd.workspace.git.repository import Repository

_CHARACTERS = 3000
_BRIEF_CHARACTERS = 20_000
_LINES_AT_EACH_END = 150


@dataclass(frozen=True)
class WorkerTranscript:
    worker: Worker
    brief: str
    calls: int
    lines: list[tuple[str, str]]
    """The kind and the text of each line."""


def worker_transcripts(repo: Repository, history: History) -> list[WorkerTranscript]:
    return [_transcript(repo, worker) for worker in history.workers.values()]


def _transcript(repo: Repository, worker: Worker) -> WorkerTranscript:
    brief = ""
    with suppress(SetupError):  # The page begins by saying that the record does not verify.
        brief = repo.state.blobs.get(worker.record.brief).decode(errors="replace")
    recorded = Follower(repo.state.worker(worker.record.id).transcript).new_lines()
    lines = [
        (kind, clipped(printable(text).rstrip(), _CHARACTERS))
        for line in recorded
        for kind, text in _texts(line)
        if text.strip()
    ]
    calls = sum(kind == "call" for kind, _ in lines)
    if (cut := len(lines) - 2 * _LINES_AT_EACH_END) > 0:
        notice = f"{counted(cut, 'line')} left out. `scarsd tail {worker.record.ticket}` shows them all."
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = [("note", notice)]
    return WorkerTranscript(worker, clipped(brief, _BRIEF_CHARACTERS), calls, lines)


def _texts(line: Line) -> Iterator[tuple[str, str]]:
    match line:
        case Reply():
            yield "reasoning", line.reasoning
            yield "reply", line.text
        case Call():
            yield "call", action(line)
            for name, value in details(line).items():
                text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
                yield "argument", f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"
        case Output():
            yield "output", line.text
        case Note():
            yield "note", line.text
        case End():
            yield "note", line.reason
