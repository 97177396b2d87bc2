"""Writes a worker's transcript, a line at a time as things happen."""

import json
import os
import time
from pathlib import Path
from typing import Any

from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.record import Record
from scarsd.contracts.results import Result
from scarsd.contracts.text import storable
from scarsd.contracts.transcript import Call, End, Line, Note, Outcome, Output, Reply, Start, Usage
from scarsd.worker.keys import Keys
from scarsd.worker.strings import map_strings


class Recorder:
    """Every line carries the usage so far, so a worker that is killed can be charged from its last one."""

    def __init__(self, path: Path, keys: Keys) -> None:
        self.usage = Usage()
        self.program: ProgramRun | None = None
        self._keys = keys
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)

    def start(self, record: Record) -> None:
        self._write(Start, worker=record.id, job=record.job, model=record.model.id)

    def reply(self, cost: Usage, text: str = "", reasoning: str = "") -> None:
        self.usage += cost
        self._write(Reply, text=text, reasoning=reasoning)

    def call(self, tool: str, arguments: dict[str, Any]) -> None:
        self._write(Call, tool=tool, arguments=arguments)

    def output(self, tool: str, text: str) -> None:
        self._write(Output, tool=tool, text=text)

    def note(self, text: str) -> None:
        self._write(Note, text=text)

    def end(self, outcome: Outcome, result: Result | None = None, **fields: str | bool | None) -> None:
        """Write the last line. `fields` are the other fields of `End`."""
        handed_in = result.model_dump(mode="json") if result else None
        self._write(End, outcome=outcome, result=handed_in, program=self.program, **fields)
        os.fsync(self._file)

    def _write(self, kind: type[Line], **fields: Any) -> None:
        fields = map_strings(lambda text: self._keys.hide(storable(text)), fields)
        line = kind(at=time.time(), usage=self.usage, **fields)
        # ASCII, so that no reader takes a character such as U+2028 for the end of the line.
        pending = json.dumps(line.model_dump(mode="json")).encode() + b"\n"
        while pending:
            pending = pending[os.write(self._file, pending) :]
