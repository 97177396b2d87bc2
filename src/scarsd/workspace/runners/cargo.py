"""Rust's `cargo test`. On a stable toolchain its only report is what it prints: the build's JSON, then plain text."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from scarsd.contracts.suite import Report, Status
from scarsd.workspace.runners.base import Project, Raw, ReportError, Runner
from scarsd.workspace.runners.command_line import Invocation, invocations, require_direct
from scarsd.workspace.runners.manifests import toml_table, within
from scarsd.workspace.runners.report import PathFinder, ReportBuilder, lines_or_events

_OWN_FILES = re.compile(r"(?:^|/)(?:\.cargo/config(?:\.toml)?|rust-toolchain(?:\.toml)?|\.config/nextest\.toml)$")
_SWITCHES = ("test", "doctest", "harness")
# Cargo judges by modification time, so with a shared `target` it would take the user's build for the candidate's.
# It also runs nothing if one test file does not compile: such a file is emptied, in a checkout that is thrown away.
# Likewise a library or a program that does not compile is tried again without its unit tests.
_SCRIPT = r"""export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false RUST_TEST_NOCAPTURE=0
git ls-files -z -- '*.rs' | xargs -0 touch -c
empty='#![allow(warnings)] fn main() {}' no_tests='#![cfg(not(test))]' emptied=0 again=1
unbuilt() {
    grep -E '^\{"reason":"compiler-message".*"kind":\["('$1')".*"level":"error"' {junit}.try |
        sed 's/.*"src_path":"\([^"]*\)".*/\1/' |
        while read -r file; do git ls-files --error-unmatch -- "$file" &> /dev/null && echo "$file"; done
}
while [ $again = 1 ]; do
    (COMMAND
    ) > {junit}.try 2>&1
    status=$? again=0
    cat {junit}.try >> {junit}
    while read -r file; do
        [ -f "$file" ] && [ "$(cat "$file")" != "$empty" ] && echo "$empty" > "$file" && emptied=101 again=1
    done < <(unbuilt test)
    while read -r file; do
        code=$(cat "$file") && [[ $code != "$no_tests"* ]] && echo "$no_tests$code" > "$file" && emptied=101 again=1
    done < <(unbuilt '[a-z]*lib|bin|proc-macro')
done
grep -v '^{' {junit}
exit $((status ? status : emptied))"""
_RUNNING = re.compile(r" +Running .*?/([\w-]+-[0-9a-f]{16})\b.*")
_DOC_TESTS = re.compile(r" +Doc-tests (\S+)")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)")
_RESULT = re.compile(r"(?:(?P<passed>ok)|(?P<failed>FAILED)|(?P<skipped>ignored(?:, .*)?))$")
_STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped")
_CAPTURED = re.compile(r"(?ms)^---- (.+?) stdout ----$(.*?)(?=^---- .+? stdout ----$|^failures:$|\Z)")
# A doctest's line is left out of its name, since any edit above it moves it.
_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line \d+\)")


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

    def with_early_exit(self, prepared: str) -> str:
        return prepared.replace("--no-fail-fast --message-format", "--message-format")

    def prepare(self, command: str) -> str:
        for each in reversed(require_direct(command, _invocations(command), "cargo test")):
            ours = each.options(
                flags="-q|--quiet|--no-fail-fast|--no-?capture|--show-output", valued="--(?:message-)?format|--color"
            )
            command = each.rewritten(command, drop=ours, first="--no-fail-fast --message-format=json")
        return _SCRIPT.replace("COMMAND", command)

    def paths(self, project: Project) -> tuple[str, ...]:
        """Leave out what is under `src`, where it is the syntax that tells tests from code."""
        crates = [f"/{crate}/" if crate else "/" for crate in project.folders_with("Cargo.toml")]
        nested = [f"{crate}tests/**" for crate in crates if "/src/" in crate]
        return ("**/tests/**", "**/testdata/**", "!**/src/**", *nested)

    def holds_tests(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)tests/[^/]+\.rs$", path))

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        builder, paths = ReportBuilder(), PathFinder(files)
        sources: dict[str, str] = {}
        programs = [_Program("")]
        built = False
        for line in (line for report in raw for line in lines_or_events(report.content)):
            if isinstance(line, dict):
                built |= line.get("reason") == "build-finished" and line.get("success") is True
                _note_build(line, sources, builder)
            elif (started := _RUNNING.fullmatch(line) or _DOC_TESTS.fullmatch(line)) and started[1] in sources:
                programs.append(_Program(sources[started[1]], started.re is _DOC_TESTS))
            else:
                programs[-1].lines.append(line)
        if not (built or builder.load_errors):
            error = next((line for line in programs[0].lines if line.startswith("error")), "it printed no error")
            raise ReportError(f"built no tests ({error[:200]})")
        for program in programs[1:]:
            _add_results(program, files, paths, builder, rules)
        return builder.report()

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


@dataclass
class _Program:
    """A test program, or a library's doctests, and what it printed."""

    source: str
    is_doctests: bool = False
    lines: list[str] = field(default_factory=list)


def _note_build(event: dict[str, Any], sources: dict[str, str], builder: ReportBuilder) -> None:
    """Keep the root file of each program, by the name under which cargo announces it."""
    target, message = within(event, "target"), within(event, "message")
    source = posixpath.normpath(str(target.get("src_path")))
    if message.get("level") == "error":
        builder.add_load_error(source, str(message.get("rendered")))
    if event.get("executable"):
        sources[posixpath.basename(str(event["executable"]))] = source
    if target.get("doctest") and not source.startswith("/"):
        name = str(target.get("name"))
        sources[name] = sources[name.replace("_", "-")] = source


def _add_results(
    program: _Program, files: Collection[str], paths: PathFinder, builder: ReportBuilder, rules: int
) -> None:
    results: dict[str, Status | None] = {}
    name, in_output = None, False
    for index, line in enumerate(program.lines):
        if line == "failures:" or line.startswith("test result: "):
            name = None
            # What follows is the tests' own output, which may look like anything.
            in_output |= line == "failures:"
        if in_output:
            # Since edition 2024, the doctests that cannot be merged with the others come in a second block.
            in_output = rules < 2 or not (program.is_doctests and _ends_failures(program.lines, index))
            continue
        if test := _TEST.search(line):
            name, line = test[1], test[2]
            results[name] = None
        # On one thread the name comes first, so a child process's output can lie between it and the result.
        if name and (result := _RESULT.search(line)):
            results[name], name = next(status for status in _STATUSES if result[status]), None
    text = "\n".join(program.lines)
    captured = dict(_CAPTURED.findall(text))
    for name, status in results.items():
        builder.add(_label(program.source, name, files, paths), status or "failed", captured.get(name, text[-2_000:]))
    # A program that crashed, or exited in the middle, hides whichever tests had not finished.
    has_failure = bool({"failed", None} & set(results.values()))
    is_unfinished = len(re.findall(r"(?m)^running \d+ test", text)) > len(re.findall(r"(?m)^test result: ", text))
    if is_unfinished or (not has_failure and re.search(r"(?m)^error: (?:doc)?test failed", text)):
        builder.add_load_error(program.source, text[-2_000:])


def _ends_failures(lines: list[str], index: int) -> bool:
    """Return whether this line is the total that follows the list of failed doctests."""
    return lines[index].startswith("test result: FAILED") and bool(_DOCTEST.match(lines[index - 2].strip()))


def _label(source: str, name: str, files: Collection[str], paths: PathFinder) -> str:
    """Name a test by its file: `cart::tests::adds` of `src/lib.rs` is `src/cart.rs::tests::adds`, if that exists."""
    if doctest := _DOCTEST.fullmatch(name):
        return f"{paths.find(doctest[1], source) or doctest[1]}::{doctest[2] or 'crate'}[doctest]"
    folder, root = posixpath.split(source)
    parts = name.split("::")
    # Several test programs may share one module, and so only a program's own root can tell their tests apart.
    for length in range(len(parts) - 1, 0, -1) if root in ("lib.rs", "main.rs") else ():
        module = posixpath.join(folder, *parts[:length])
        if path := next((path for path in (f"{module}.rs", f"{module}/mod.rs") if path in files), None):
            return "::".join((path, *parts[length:]))
    return f"{source}::{name}"
