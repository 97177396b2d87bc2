"""Go's `go test`, through its JSON events."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import Report
from scarsd.workspace.runners.base import Project, Raw, Runner, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations, simple_commands
from scarsd.workspace.runners.go_report import index, read_go

_VALUED = r"--?(?:tags|run|skip|timeout|count|p|parallel|cpu|cover(?:mode|pkg|profile)|mod|vet|\w+flags|shuffle)"
# What can swap a test's library or its toolchain, or take folders out of `./...`.
_DIRECTIVE = re.compile(r"(?m)^[ \t]*(?:replace|godebug|ignore|toolchain)\b[ \t]*(?:\([^)]*\)|.*)")
_VENDORED_TEST_TOOL = re.compile(r"(?:^|/)vendor/.*\b(?:testify|gomega|ginkgo|go-cmp|gotest\.tools|check\.v1)/")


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
        """With `{junit}`, the user has a converter turn the output into JUnit XML."""
        return "{junit}" not in command and bool(_invocations(command))

    def prepare(self, command: str) -> str:
        if "{junit}" in command or not (found := _invocations(command)):
            raise SetupError(
                f"The test command `{command}` must start `go test` itself, and leave the report to scarsd. "
                'For one that writes JUnit XML, set tests.runner = "junit".'
            )
        for each in reversed(found):
            # Without -count, Go would answer a second run from its cache.
            count = "" if each.options(valued="--?count") else " -count=1"
            command = each.rewritten(command, drop=each.options(flags="--?(?:json|failfast)"), last=f"-json{count}")
        return (
            "export GOCACHE={cache}\n"
            f"({command}\n) > {{junit}} 2>&1\n"
            "status=$?; grep -v '^{' {junit}; exit $status"
        )

    def build(self, command: str) -> str | None:
        """An empty cache costs every run the compiling of the standard library. Compiling runs no project's code."""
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
        """Go runs packages, not files."""
        return sorted({f"./{posixpath.dirname(path)}" for path in files})

    def holds_tests(self, path: str) -> bool:
        return path.endswith("_test.go") and not is_data(path)

    def context(self, project: Project) -> bytes:
        return index(project)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        return read_go(raw[0].content, [report.content for report in raw[1:]])

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) in ("go.mod", "go.work")

    def settings_in(self, path: str, text: str | None) -> object:
        return [directive.split() for directive in _DIRECTIVE.findall(re.sub(r"(?m)(?:^|\s)//.*", "", text or ""))]

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return not added and bool(_VENDORED_TEST_TOOL.search(path))
