"""Recovering pytest's own test ids from its JUnit report.

The report turns `tests/test_a.py::Cart::test_b` into the classname `tests.test_a.Cart`, relative to a rootdir that it
does not state. Its optional `file` is no help: for an inherited test, that is where the base class is.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

from scarsd.contracts.suite import Report
from scarsd.workspace.runners.base import ReportError, is_data
from scarsd.workspace.runners.junit_xml import JUnitCase, read_cases
from scarsd.workspace.runners.report import ReportBuilder

_COLLECTION = ("collection failure", "collection skipped")
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")


def is_test_module(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.endswith(".py") and (name.startswith("test_") or name.endswith("_test.py")) and not is_data(path)


@dataclass(frozen=True)
class _Location:
    """What a dotted name stands for under one rootdir: a file and classes in it, or a folder's test modules."""

    files: tuple[str, ...]
    classes: tuple[str, ...]
    matched: int


def read_pytest(raw: Sequence[bytes], files: Collection[str]) -> Report:
    tree, builder = _Tree(files), ReportBuilder()
    for report in raw:
        # A test that was interrupted leaves a case with no name and no result.
        cases = [case for case in read_cases(report) if case.name or case.status != "passed"]
        _add(cases, tree, builder)
    return builder.report()


def _add(cases: list[JUnitCase], tree: "_Tree", builder: ReportBuilder) -> None:
    collectors = [case for case in cases if case.summary in _COLLECTION]
    tests = [case for case in cases if case.summary not in _COLLECTION]
    readings = {name: tree.as_file(name) for name in {case.classname for case in tests}}
    readings |= {name: tree.as_collector(name) for name in map(_collector_name, collectors)}
    started_in = posixpath.normpath(cases[0].suites[-1]) if cases and cases[0].suites else "."
    root = _rootdir(readings.values(), started_in)
    # A test from a file that git does not have keeps its dotted name, which is as stable.
    places = {name: found.get(root) or _Location((name or ".",), (), 0) for name, found in readings.items()}

    owners = {name: "::".join((place.files[0], *place.classes, "")) for name, place in places.items()}
    for case in tests:
        if case.classname == "pytest" and case.name == "internal":
            raise ReportError(f"crashed inside pytest: {case.message.rpartition(chr(10))[2]}")
        name = _ADDRESS.sub("", case.name) if " at 0x" in case.name else case.name
        builder.add(owners[case.classname] + name, case.status, case.message)
    for case in collectors:
        place = places[_collector_name(case)]
        for path in place.files:
            if case.status == "failed":
                builder.add_load_error(path, case.message)
            else:
                builder.add("::".join((path, *place.classes)), case.status)


def _collector_name(case: JUnitCase) -> str:
    return f"{case.classname}.{case.name}" if case.classname else case.name


def _rootdir(readings: Iterable[dict[str, _Location]], started_in: str) -> str:
    """Return the folder that explains most of the report. Between look-alike packages, the one where pytest started."""
    explained: dict[str, int] = defaultdict(int)
    near: dict[str, int] = defaultdict(int)
    for reading in readings:
        for root, place in reading.items():
            explained[root] += place.matched
            near[root] += any(f"{path}/".startswith(f"{started_in}/") for path in place.files)
    return min(explained, key=lambda root: (-explained[root], -near[root], len(root), root), default="")


def _dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


class _Tree:
    """Each reading of a dotted name, keyed by the rootdir that it implies: "" or a folder with its slash."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for path in self._files:
            self._by_last_part[_dotted(path).rpartition(".")[2]].append(path)

    def as_file(self, name: str) -> dict[str, _Location]:
        found = {}
        parts = name.split(".")
        for length, last in enumerate(parts, start=1):
            module = ".".join(parts[:length])
            for path in sorted(self._by_last_part.get(last, ())):
                dotted = _dotted(path)
                root = path[: len(dotted) - len(module)]
                if dotted.endswith(module) and root[-1:] in ("", "/"):
                    found[root] = _Location((path,), tuple(parts[length:]), len(module))
        return found

    def as_collector(self, name: str) -> dict[str, _Location]:
        """Return a file or class, or the folder that a failing `conftest.py` takes with it."""
        name = name.rstrip(".")
        folders = {root: _Location(tuple(paths), (), len(name)) for root, paths in self._folders.get(name, {}).items()}
        return folders | {
            root: place for root, place in self.as_file(name).items() if not (place.classes and root in folders)
        }

    @cached_property
    def _folders(self) -> dict[str, dict[str, list[str]]]:
        """Test modules by the dotted name of each folder above them, and by the rootdir that the name implies."""
        found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in sorted(filter(is_test_module, self._files)):
            folders = path.split("/")[:-1]
            for start, end in combinations_with_replacement(range(len(folders) + 1), 2):
                found[".".join(folders[start:end])]["/".join((*folders[:start], ""))].append(path)
        return found
