"""Go's `go test -json`. It names a test's package and not its file, so an index of the tree supplies the file."""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from scarsd.contracts.suite import Report, Status
from scarsd.workspace.runners.base import Project, Raw, ReportError, Runner, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations, require_direct, simple_commands
from scarsd.workspace.runners.report import ReportBuilder, lines_or_events

_VALUED = r"--?(?:tags|run|skip|timeout|count|p|parallel|cpu|cover(?:mode|pkg|profile)|mod|vet|\w+flags|shuffle)"
# What can swap a test's library or its toolchain, or take folders out of `./...`.
_DIRECTIVE = re.compile(r"(?m)^[ \t]*(?:replace|godebug|ignore|toolchain)\b[ \t]*(?:\([^)]*\)|.*)")
_VENDORED_TEST_TOOL = re.compile(r"(?:^|/)vendor/.*\b(?:testify|gomega|ginkgo|go-cmp|gotest\.tools|check\.v1)/")
_RESULTS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# Before Go 1.24, a package that does not build is reported in plain text.
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_OTHER_SYSTEM = re.compile(r"_(?:windows|darwin|\w+bsd|js|wasip1|plan9|solaris|aix|android|ios)(?:_\w+)?_test\.go$")


def _invocations(command: str) -> list[Invocation]:
    return [each.before("-args") for each in invocations(command, "go", then="test")]


class Go(Runner):
    name = "go"
    fixtures = ("*_test.go",)
    manifests = ("go.mod",)
    signs = {"no dependencies": "(?m)^go: downloading "}

    def detect(self, project: Project) -> str | None:
        modules = project.folders_with("go.mod")
        if "go.work" in project.files:
            used = re.findall(r"(?m)^\s*(?:use\s+)?(\.\S*)\s*(?://.*)?$", project.text("go.work"))
            return shlex.join(["go", "test", *(f"{folder.rstrip('/')}/..." for folder in used)])
        if "" in modules:
            return "go test ./..."
        return f"cd {shlex.quote(modules[0])} && go test ./..." if len(modules) == 1 else None

    def is_run_by(self, command: str, project: Project) -> bool:
        """Decline a command with `{junit}`, since its author has a converter turn the output into JUnit XML."""
        return "{junit}" not in command and bool(_invocations(command))

    def prepare(self, command: str) -> str:
        for each in reversed(require_direct(command, _invocations(command), "go test")):
            # Without -count, Go would answer a second run from its cache.
            count = "" if each.options(valued="--?count") else " -count=1"
            command = each.rewritten(command, drop=each.options(flags="--?(?:json|failfast)"), last=f"-json{count}")
        return (
            "export GOCACHE={cache}\n"
            f"({command}\n) > {{junit}} 2>&1\n"
            "status=$?; grep -v '^{' {junit}; exit $status"
        )

    def with_early_exit(self, prepared: str) -> str:
        return prepared.replace("-json -count=1", "-json -count=1 -failfast")

    def build(self, command: str) -> str | None:
        """Compile the tests without running them. With an empty cache, each run would compile the standard library."""
        first = _invocations(command)[0]
        flags = first.options(flags="--?(?:race|cover|trimpath)", valued="--?tags")
        test = shlex.join(["go", "test", "-exec=true", *(word.text for word in flags), "./..."])
        modules = "git ls-files -- go.mod '*/go.mod' ':!*testdata/*'"
        return f'{modules} | while read -r file; do (cd "./${{file%go.mod}}" && GOCACHE={{cache}} {test}); done'

    def paths(self, project: Project) -> tuple[str, ...]:
        return ("*_test.go", "**/testdata/**", "**/internal/testutil/**", "*.golden")

    def select(self, command: str, project: Project) -> str | None:
        if len(simple_commands(command)) != 1 or len(found := _invocations(command)) != 1 or " -C" in command:
            return None
        options = found[0].options(flags="-.*", valued=_VALUED)
        packages = [word for word in found[0].arguments if word not in options]
        if [word.text for word in packages] != ["./..."]:
            return None
        return found[0].rewritten(command, drop=packages, last="{files}")

    def arguments(self, files: Sequence[str]) -> list[str]:
        """Name the files' folders, because Go runs packages and not files."""
        return sorted({f"./{posixpath.dirname(path)}" for path in files})

    def holds_tests(self, path: str) -> bool:
        return path.endswith("_test.go") and not is_data(path)

    def context(self, project: Project) -> bytes:
        return _index(project)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        tree, builder = _Tree(raw[0].content), ReportBuilder()
        packages, build_output = _packages([report.content for report in raw[1:]])
        if not packages:
            last_line = "".join(build_output[""]).strip().rpartition("\n")[2]
            raise ReportError(f"ran no package ({last_line[:200]})")
        for name, package in packages.items():
            folder = tree.folder(name)
            for test, result in package.results.items():
                function, _, case = test.partition("/")
                path = tree.files[folder].get(function, folder or ".")
                # A test that started and has no result took the process down with it, or was cut off by one that did.
                label = f"{path}::{function}[{case}]" if case else f"{path}::{function}"
                builder.add(label, result or "failed", "".join(package.output[test]))
            if package.failed and not {"failed", None} & set(package.results.values()):
                message = "".join([*build_output[package.failed_build], *package.output[""]])
                for path in sorted(set(tree.files[folder].values())) or [folder or "."]:
                    builder.add_load_error(path, message)
        return builder.report()

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) in ("go.mod", "go.work")

    def settings_in(self, path: str, text: str | None) -> object:
        return [directive.split() for directive in _DIRECTIVE.findall(re.sub(r"(?m)(?:^|\s)//.*", "", text or ""))]

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return not added and bool(_VENDORED_TEST_TOOL.search(path))


def _index(project: Project) -> bytes:
    """Return each module's folder, and the test functions of each file."""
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


def _packages(reports: Sequence[bytes]) -> tuple[dict[str, _Package], dict[str, list[str]]]:
    """Return each package's results, and the compiler's output by what it was building. Plain text is under ""."""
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
                if not text.startswith("=== "):
                    package.output[test].append(text)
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
