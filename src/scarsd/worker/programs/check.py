"""Tries programs outside a job: before anything is spent, and for `doctor --models`."""

import json
import os
import sys
import time

from scarsd.contracts.model_check import ModelCheckResult
from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.programs.provider import open_session
from scarsd.worker.programs.session import Heard
from scarsd.worker.tools.schemas import tool_schema
from scarsd.worker.tools.toolbox import TOOLS_OF

_INSTRUCTIONS = "This is a test of the connection."
_TOOLS = TOOLS_OF[Job.VERDICT]


def serve(answers: int) -> None:
    """For each line that it reads, a name and a model in JSON, it writes a line with a `ModelCheckResult`."""
    for line in sys.stdin.buffer:
        result = _rehearsed(Model.model_validate(json.loads(line)[1]))
        os.write(answers, result.model_dump_json().encode() + b"\n")


def _rehearsed(model: Model) -> ModelCheckResult:
    # The key is not needed here, and may be in the daemon's environment alone.
    keys = Keys(model, {model.api_key_env or "": "no-key", **os.environ})
    try:
        with open_session(model, keys, _INSTRUCTIONS, [*map(tool_schema, _TOOLS)]) as session:
            run = ProgramRun(name=session.program.name, version=session.version)
            return ModelCheckResult(usable=True, text=str(run), usage=Usage(), asks_for=session.model)
    except (JobFailed, OSError) as failure:
        return ModelCheckResult(usable=False, text=str(failure), usage=Usage())


def call_once(model: Model) -> ModelCheckResult:
    """Have the model make one call, which is not run. Raises JobFailed if it cannot be reached."""
    with open_session(model, Keys(model, os.environ), _INSTRUCTIONS, [*map(tool_schema, _TOOLS)]) as session:
        began = time.monotonic()
        session.say("Call scarsd's bash tool, with a command that echoes a word.")
        session.listen(heard := Heard(), lambda _: None)
        usable = any(not call.defect for call in heard.calls)
        text = (
            f"called a tool in {time.monotonic() - began:.1f} s" if usable else "did not call a tool. Choose another."
        )
        usage = Usage(tokens=heard.tokens, usd=0.0 if model.is_priced else None)
        return ModelCheckResult(usable=usable, text=f"{heard.model} {text}", usage=usage)
