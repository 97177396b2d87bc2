"""Reading what `cargo test --message-format=json` prints: JSON from the build, then each test program's own text."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from scarsd.contracts.suite import Report, Status
from scarsd.workspace.runners.base import ReportError
from scarsd.workspace.runners.manifests import within
from scarsd.workspace.runners.paths import PathFinder
from scarsd.workspace.runners.tally import ReportBuilder, lines_or_events

_RUNNING = re.compile(r" +Running .*?/([\w-]+-[0-9a-f]{16})\b.*")
_DOC_TESTS = re.compile(r" +Doc-tests (\S+)")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)")
_RESULT = re.compile(r"(?:(?P<passed>ok)|(?P<failed>FAILED)|(?P<skipped>ignored(?:, .*)?))$")
_STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped")
_CAPTURED = re.compile(r"(?ms)^---- (.+?) stdout ----$(.*?)(?=^---- .+? stdout ----$|^failures:$|\Z)")
# A doctest's line is left out of its name, since any edit above it moves it.
_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line \d+\)")


@dataclass
class _Program:
    """A test program, or a library's doctests, and what it printed."""

    source: str
    lines: list[str] = field(default_factory=list)


def read_cargo(reports: Sequence[bytes], files: Collection[str]) -> Report:
    tally, paths = ReportBuilder(), PathFinder(files)
    sources: dict[str, str] = {}
    programs = [_Program("")]
    built = False
    for line in (line for report in reports for line in lines_or_events(report)):
        if isinstance(line, dict):
            built |= line.get("reason") == "build-finished" and line.get("success") is True
            _note_build(line, sources, tally)
        elif (started := _RUNNING.fullmatch(line) or _DOC_TESTS.fullmatch(line)) and started[1] in sources:
            programs.append(_Program(sources[started[1]]))
        else:
            programs[-1].lines.append(line)
    if not (built or tally.load_errors):
        error = next((line for line in programs[0].lines if line.startswith("error")), "it printed no error")
        raise ReportError(f"built no tests ({error[:200]})")
    for program in programs[1:]:
        _add_results(program, files, paths, tally)
    return tally.report()


def _note_build(event: dict[str, Any], sources: dict[str, str], tally: ReportBuilder) -> None:
    """Keep the root file of each program, by the name under which cargo announces it."""
    target, message = within(event, "target"), within(event, "message")
    source = posixpath.normpath(str(target.get("src_path")))
    if message.get("level") == "error":
        tally.add_load_error(source, str(message.get("rendered")))
    if event.get("executable"):
        sources[posixpath.basename(str(event["executable"]))] = source
    if target.get("doctest") and not source.startswith("/"):
        name = str(target.get("name"))
        sources[name] = sources[name.replace("_", "-")] = source


def _add_results(program: _Program, files: Collection[str], paths: PathFinder, tally: ReportBuilder) -> None:
    results: dict[str, Status | None] = {}
    name = None
    for line in program.lines:
        if line == "failures:" or line.startswith("test result: "):
            name = None
            if line == "failures:":
                break  # What follows is the tests' own output, which may look like anything.
        if test := _TEST.search(line):
            name, line = test[1], test[2]
            results[name] = None
        # On one thread the name comes first, so a child process's output can lie between it and the result.
        if name and (result := _RESULT.search(line)):
            results[name], name = next(status for status in _STATUSES if result[status]), None
    text = "\n".join(program.lines)
    captured = dict(_CAPTURED.findall(text))
    for name, status in results.items():
        tally.add(_label(program.source, name, files, paths), status or "failed", captured.get(name, text[-2_000:]))
    # A program that crashed, or exited in the middle, hides whichever tests had not finished.
    has_failure = bool({"failed", None} & set(results.values()))
    is_unfinished = len(re.findall(r"(?m)^running \d+ test", text)) > len(re.findall(r"(?m)^test result: ", text))
    if is_unfinished or (not has_failure and re.search(r"(?m)^error: (?:doc)?test failed", text)):
        tally.add_load_error(program.source, text[-2_000:])


def _label(source: str, name: str, files: Collection[str], paths: PathFinder) -> str:
    """`cart::tests::adds` of `src/lib.rs` is `src/cart.rs::tests::adds`, if there is such a file."""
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
