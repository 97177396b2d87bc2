"""Rust's `cargo test`, which on a stable toolchain has no report but what it prints."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import Report
from scarsd.workspace.runners.base import Project, Raw, Runner
from scarsd.workspace.runners.cargo_report import read_cargo
from scarsd.workspace.runners.command_line import Invocation, invocations
from scarsd.workspace.runners.manifests import toml_table, within

_OWN_FILES = re.compile(r"(?:^|/)(?:\.cargo/config(?:\.toml)?|rust-toolchain(?:\.toml)?|\.config/nextest\.toml)$")
_SWITCHES = ("test", "doctest", "harness")
# Cargo judges by modification time, so with a lent `target` it would take the user's build for the candidate's.
# It also runs nothing if one test file does not compile: such a file is emptied, in a checkout that is thrown away.
_SCRIPT = r"""export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false RUST_TEST_NOCAPTURE=0
git ls-files -z -- '*.rs' | xargs -0 touch -c
empty='#![allow(warnings)] fn main() {}' emptied=0 again=1
while [ $again = 1 ]; do
    (COMMAND
    ) > {junit}.try 2>&1
    status=$? again=0
    cat {junit}.try >> {junit}
    while read -r file; do
        [ -f "$file" ] && [ "$(cat "$file")" != "$empty" ] && echo "$empty" > "$file" && emptied=101 again=1
    done < <(grep '^{"reason":"compiler-message".*"kind":\["test"\].*"level":"error"' {junit}.try |
        sed 's/.*"src_path":"\([^"]*\)".*/\1/')
done
grep -v '^{' {junit}
exit $((status ? status : emptied))"""


def _invocations(command: str) -> list[Invocation]:
    return invocations(command, "cargo", then="test")


class Cargo(Runner):
    name = "cargo"
    manifests = ("Cargo.toml",)
    signs = {"no dependencies": "offline mode|--offline was specified"}

    def detect(self, project: Project) -> str | None:
        crates = project.folders_with("Cargo.toml")
        if not crates or not all(f"{crate}/".startswith(f"{crates[0]}/".lstrip("/")) for crate in crates):
            return None
        is_workspace = "workspace" in toml_table(project.text(posixpath.join(crates[0], "Cargo.toml")))
        command = f"cargo test --offline{' --workspace' if is_workspace else ''}"
        return f"cd {shlex.quote(crates[0])} && {command}" if crates[0] else command

    def is_run_by(self, command: str, project: Project) -> bool:
        return "{junit}" not in command and bool(_invocations(command))

    def prepare(self, command: str) -> str:
        if "{junit}" in command or not (found := _invocations(command)):
            raise SetupError(
                f"The test command `{command}` must start `cargo test` itself, and leave the report to scarsd. "
                'For one that writes JUnit XML, set tests.runner = "junit".'
            )
        for each in reversed(found):
            ours = each.options(
                flags="-q|--quiet|--no-fail-fast|--no-?capture|--show-output", valued="--(?:message-)?format|--color"
            )
            command = each.rewritten(command, drop=ours, first="--no-fail-fast --message-format=json")
        return _SCRIPT.replace("COMMAND", command)

    def paths(self, project: Project) -> tuple[str, ...]:
        """A `tests` module under `src` is declared by the code, so it cannot be built apart from it."""
        crates = [f"/{crate}/" if crate else "/" for crate in project.folders_with("Cargo.toml")]
        nested = [f"{crate}tests/**" for crate in crates if "/src/" in crate]
        return ("**/tests/**", "**/testdata/**", "!**/src/**", *nested)

    def holds_tests(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)tests/[^/]+\.rs$", path))

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        return read_cargo([report.content for report in raw], files)

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) == "Cargo.toml" or bool(_OWN_FILES.search(path))

    def settings_in(self, path: str, text: str | None) -> object:
        if _OWN_FILES.search(path):
            return toml_table(text or "") or text
        table = toml_table(text or "")
        targets = [table.get("lib"), *(each for kind in ("bin", "test") for each in _listed(table.get(kind)))]
        switched = [each for each in map(within, targets) if any(each.get(key) is False for key in _SWITCHES)]
        return (
            [[each.get(key) for key in ("name", *_SWITCHES)] for each in switched],
            [each for each in map(within, _listed(table.get("test"))) if {"path", "required-features"} & each.keys()],
            within(table, "package").get("autotests"),
            [within(table, "workspace").get(key) for key in ("default-members", "exclude")],
            [
                within(table, "profile", profile).get(key)
                for profile in ("dev", "test")
                for key in ("debug-assertions", "overflow-checks", "panic")
            ],
            table.get("patch"),
        )


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
