"""The reporters that scarsd gives to Node and Vitest, and what they write: one JSON object a line.

A result has a `file`, the `names` that lead to it, a `status` and a `message`. A `group` is a file or a `describe`,
which is no test: one that fails by itself is a load error. `printed` is a file's error output, and `end` comes last.
"""

import posixpath
import shlex
from collections import defaultdict
from importlib.resources import files

from scarsd.contracts.suite import Report, Status
from scarsd.workspace.runners.base import ReportError
from scarsd.workspace.runners.tally import ReportBuilder, lines_or_events

REPORTER = "{junit}.mjs"
_STATUSES: dict[str, Status] = {"passed": "passed", "skipped": "skipped"}


def with_reporter(name: str, command: str) -> str:
    """The command, after one that puts a reporter of this package at `REPORTER`."""
    return f"printf %s {shlex.quote((files(__package__) / name).read_text())} > {REPORTER}\n{command}"


def read_javascript(content: bytes) -> Report:
    events = [event for event in lines_or_events(content) if isinstance(event, dict)]
    if not (events and events.pop().get("end")):
        raise ReportError("ended before it had finished its report")
    tally, printed = ReportBuilder(), defaultdict[str, list[str]](list)
    for event in events:
        path, names = posixpath.normpath(str(event.get("file"))), event.get("names")
        status, message = _STATUSES.get(str(event.get("status")), "failed"), str(event.get("message", ""))
        if not isinstance(names, list):
            printed[path].append(str(event.get("printed", "")).rstrip("\n"))
        elif not event.get("group"):
            tally.add(f"{path}::{' > '.join(map(str, names))}", status, message)
        elif status == "failed":
            tally.add_load_error(path, "\n".join([*([] if names else printed[path]), message]))
    return tally.report()
