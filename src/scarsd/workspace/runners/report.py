"""What every runner needs to turn its output into a `Report`."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from scarsd.contracts.suite import Report, Status
from scarsd.contracts.text import clipped, printable, storable

_MESSAGE_LIMIT = 2_000
_SEVERITY: dict[Status, int] = {"passed": 0, "skipped": 1, "failed": 2}


@dataclass
class ReportBuilder:
    """Collects results. If several cases have one name, the worst result counts."""

    cases: dict[str, Status] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    load_errors: dict[str, str] = field(default_factory=dict)

    def add(self, test: str, status: Status, message: str = "") -> None:
        test = test if test.isascii() else storable(test)
        earlier = self.cases.get(test)
        if earlier is None or _SEVERITY[status] > _SEVERITY[earlier]:
            self.cases[test] = status
            if status == "failed":
                self.messages[test] = _shortened(message)

    def add_load_error(self, path: str, message: str) -> None:
        self.load_errors.setdefault(storable(path), _shortened(message))

    def report(self) -> Report:
        return Report.model_construct(cases=self.cases, messages=self.messages, load_errors=self.load_errors)


def merge_reports(reports: Iterable[Report]) -> Report:
    """Combine reports. If two suites run the same test, its worse result counts."""
    builder = ReportBuilder()
    for report in reports:
        for test, status in report.cases.items():
            builder.add(test, status, report.messages.get(test, ""))
        for path, message in report.load_errors.items():
            builder.add_load_error(path, message)
    return builder.report()


def _shortened(message: str) -> str:
    return clipped(printable(message).strip(), _MESSAGE_LIMIT)


def lines_or_events(content: bytes) -> Iterator[str | dict[str, Any]]:
    """Yield each line, parsed if it is a JSON object. Tests can print such lines too, so trust no field's type."""
    for line in content.decode(errors="replace").split("\n"):
        try:
            yield json.loads(line) if line.startswith("{") else line
        except (ValueError, RecursionError):
            yield line


class PathFinder:
    def __init__(self, files: Collection[str]) -> None:
        self._by_basename: dict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_basename[path.rpartition("/")[2]].append(path)

    def find(self, clue: str, near: str = "") -> str | None:
        """Find the file that a report means: of those that end in `clue`, the one whose package is most like `near`."""
        if "." not in clue:
            return None
        ending = f"/{posixpath.normpath(clue)}"
        same_name = self._by_basename.get(ending.rpartition("/")[2], ())
        hints = set(near.split("/")) - {""}

        def distance(path: str) -> tuple[int, int, str]:
            package = f"/{path}".removesuffix(ending).split("/")
            return -len(hints.intersection(package)), len(path), path

        return min((path for path in same_name if f"/{path}".endswith(ending)), key=distance, default=None)
