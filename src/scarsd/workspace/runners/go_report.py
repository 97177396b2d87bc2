"""Reading `go test -json`. It names a test's package and not its file, so an index of the tree supplies that."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from scarsd.contracts.suite import Report, Status
from scarsd.workspace.runners.base import Project, ReportError
from scarsd.workspace.runners.tally import ReportBuilder, lines_or_events

_RESULTS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# Before Go 1.24, a package that does not build is reported in plain text.
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_OTHER_SYSTEM = re.compile(r"_(?:windows|darwin|\w+bsd|js|wasip1|plan9|solaris|aix|android|ios)(?:_\w+)?_test\.go$")


def index(project: Project) -> bytes:
    """Each module's folder, and the test functions of each file."""
    modules = {
        match[1]: posixpath.dirname(path)
        for path, line in reversed(project.grep("^module", "go.mod", "*/go.mod"))
        if "testdata/" not in path and (match := re.match(r'module\s+"?([^\s"]+)', line))
    }
    functions: dict[str, list[str]] = defaultdict(list)
    for path, line in project.grep("^func +(Test|Example|Fuzz)", "*_test.go"):
        functions[path] += re.findall(r"^func +(\w+)", line)
    return json.dumps({"modules": modules, "functions": functions}).encode()


@dataclass
class _Package:
    results: dict[str, Status | None] = field(default_factory=dict)
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: bool = False
    failed_build: str = ""


def read_go(index: bytes, reports: Sequence[bytes]) -> Report:
    tree, tally = _Tree(index), ReportBuilder()
    packages, build_output = _packages(reports)
    if not packages:
        said = "".join(build_output[""]).strip().rpartition("\n")[2]
        raise ReportError(f"ran no package ({said[:200]})")
    for name, package in packages.items():
        folder = tree.folder(name)
        for test, result in package.results.items():
            function, _, case = test.partition("/")
            path = tree.files[folder].get(function, folder or ".")
            # A test that started and has no result took the process down with it, or was cut off by one that did.
            label = f"{path}::{function}[{case}]" if case else f"{path}::{function}"
            tally.add(label, result or "failed", "".join(package.output[test]))
        if package.failed and not {"failed", None} & set(package.results.values()):
            message = "".join([*build_output[package.failed_build], *package.output[""]])
            for path in sorted(set(tree.files[folder].values())) or [folder or "."]:
                tally.add_load_error(path, message)
    return tally.report()


def _packages(reports: Sequence[bytes]) -> tuple[dict[str, _Package], dict[str, list[str]]]:
    """Also the compiler's output, by what it was building. Plain text is under ""."""
    packages: dict[str, _Package] = defaultdict(_Package)
    build_output: dict[str, list[str]] = defaultdict(list)
    for event in (event for report in reports for event in lines_or_events(report)):
        if isinstance(event, str):
            build_output[""].append(f"{event}\n")
            if unbuilt := _UNBUILT.match(event):
                packages[unbuilt[1]].failed = True
            continue
        action, test, text = (str(event.get(key, "")) for key in ("Action", "Test", "Output"))
        if action == "build-output":
            build_output[str(event.get("ImportPath"))].append(text)
        elif "Package" in event:
            package = packages[str(event["Package"])]
            if action == "output":
                package.output[test] += [] if text.startswith("=== ") else [text]
            elif not test:
                package.failed |= action == "fail"
                package.failed_build = str(event.get("FailedBuild", ""))
            elif test.startswith("Benchmark"):
                continue
            elif action == "run":
                package.results.setdefault(test, None)
            elif action in _RESULTS and package.results.get(test) != "failed":
                package.results[test] = _RESULTS[action]
    return packages, build_output


class _Tree:
    def __init__(self, index: bytes) -> None:
        parsed = json.loads(index)
        self._modules: dict[str, str] = parsed["modules"]
        self.files: dict[str, dict[str, str]] = defaultdict(dict)
        """For each folder, the file of each test function."""
        # Files for different systems may define the same function.
        for path in sorted(parsed["functions"], key=lambda path: (bool(_OTHER_SYSTEM.search(path)), path)):
            for function in parsed["functions"][path]:
                self.files[posixpath.dirname(path)].setdefault(function, path)

    def folder(self, package: str) -> str:
        owners = [module for module in self._modules if f"{package}/".startswith(f"{module}/")]
        if not owners:
            return package
        module = max(owners, key=len)
        return f"{self._modules[module]}{package.removeprefix(module)}".lstrip("/")
