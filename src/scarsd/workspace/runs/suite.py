"""Running the test suite on one tree, in the sandbox, and caching the result."""

import os
import re
import shlex
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from scarsd.contracts.base import digest
from scarsd.contracts.suite import OBSTRUCTED, OVER_LIMIT, NotRun, Report, SuiteOrder, SuiteRun
from scarsd.contracts.text import gist
from scarsd.storage.blobs import Blobs, write_atomically
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import ReportError, Runner, from_the_top, portable, read_report, runner_named
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.command_line import filled
from scarsd.workspace.runners.scripts import scripts_started
from scarsd.workspace.runs.build_cache import copy_build_cache
from scarsd.workspace.runs.interpreter import ask_for_interpreter, read_interpreter
from scarsd.workspace.runs.progress import publishing_progress
from scarsd.workspace.runs.reports import Reports
from scarsd.workspace.runs.several import merge_runs, projects_left_out, split_order
from scarsd.workspace.runs.turns import wait_for_turn
from scarsd.workspace.runs.unfetched import unfetched_as_not_run
from scarsd.workspace.sandbox.fingerprint import fingerprint
from scarsd.workspace.sandbox.process import wait_for_lock
from scarsd.workspace.sandbox.shell import Shell, shell_at

# Raise this when the same order would be run differently. The rules that read its report are in the key already.
_CACHE_FORMAT = 6
_REPORT_NAME = "report.xml"
# Linux allows one argument 128 KiB, and the whole command is one argument to the shell.
_SELECTION_BYTES = 60_000
_CAUSE_LENGTH = 200
_VENV_PROGRAMS = re.compile(r"(?<!\S)((?:\.\.?/)*\.?venv/bin)/")


def run_suite(repo: Repository, order: SuiteOrder, cancel: threading.Event | None = None) -> SuiteRun:
    """Run the suite or reuse a cached run. If the files cannot be selected, all run, and the result has no `files`."""
    order = order.model_copy(update={"files": _selection(order)})
    if order.environment.tests.suites:
        order, orders = split_order(order)
        return merge_runs(repo.state.blobs, order, [(each, run_suite(repo, each, cancel)) for each in orders])
    question = order.model_dump_json(exclude={"commit", "failures_since"})
    key = f"{_CACHE_FORMAT} {question} {fingerprint(repo.root, order.environment)}"
    unfetched = unfetched_as_not_run(repo, order.commit)
    entry = repo.state.suites / digest(key + "".join(each.what for each in unfetched))
    with wait_for_lock(entry.with_suffix(".lock"), cancel):
        with suppress(FileNotFoundError, ValueError):
            cached = SuiteRun.model_validate_json(entry.read_bytes())
            if is_reusable(cached, entry.stat().st_mtime, order, repo.state.blobs):
                return cached
        with wait_for_turn(repo, order.environment.sandbox, cancel):
            run = _run(repo, order, unfetched, cancel)
        write_atomically(entry, run.model_dump_json().encode())
        return run


def is_reusable(run: SuiteRun, ended_at: float, order: SuiteOrder, blobs: Blobs) -> bool:
    """Return whether a cached run may answer an order, on this machine or in a fleet.

    A run may fail for want of a package, a file or a server, and no fingerprint can see every cure. So a run that
    failed, or in which nothing passed, counts only if it ended after the ticket was last opened or resumed.
    """
    if run.report is None or not all(blobs.path(name).exists() for name in (run.report, run.output, *run.raw)):
        return False
    if ended_at >= order.failures_since:
        return True
    report = load_report(blobs, run.report)
    return run.exit_code == 0 and not report.shows_failure and "passed" in report.cases.values()


def load_report(blobs: Blobs, digest: str) -> Report:
    return Report.model_validate_json(blobs.get(digest))


def _selection(order: SuiteOrder) -> tuple[str, ...] | None:
    if order.files is None or not order.environment.tests.select:
        return None
    # Runners read brackets in an argument as a pattern or a test's case.
    if sum(len(os.fsencode(path)) + 3 for path in order.files) > _SELECTION_BYTES or "[" in "".join(order.files):
        return None
    return tuple(sorted(set(order.files)))


def _run(repo: Repository, order: SuiteOrder, unfetched: list[NotRun], cancel: threading.Event | None) -> SuiteRun:
    tests, blobs = order.environment.tests, repo.state.blobs
    runner = runner_named(tests.runner)
    project = Project.of(repo, order.commit, tests, order.environment.path)
    named = (path.removeprefix(f"{tests.folder}/") for path in order.files or ())
    selected = runner.arguments([path for path in named if path in project.files])
    result = partial(SuiteRun, tree=order.tree, files=order.files, attempt=order.attempt)
    if (order.files is not None and not selected) or (tests.folder and not project.files):
        # A runner that is given no files would run them all.
        empty = blobs.put(Report().model_dump_json())
        return result(exit_code=0, problem=None, report=empty, raw=(), output=blobs.put(""), seconds=0)

    raw: list[bytes] = []
    report = problem = None
    not_run = [] if order.results_only else [*runner.not_run(project), *unfetched]
    with (
        shell_at(repo, order.commit, order.environment) as (checkout, shell),
        publishing_progress(repo.state, order, shell.exchange / _REPORT_NAME) as count,
    ):
        template = (tests.select if selected else tests.command) or ""
        prepared = runner.to_shell(template, project)
        command = (
            _enter(project)
            + ("" if order.results_only else ask_for_interpreter(template, shell))
            + _activate(template)
            + _amend_scripts(template, runner, project, shell)
            + (runner.with_early_exit(prepared) if order.stops_early else prepared)
        )
        command = filled(command, "{junit}", [f"{shell.exchange_inside}/{_REPORT_NAME}"])
        if build := runner.build(tests.command or ""):
            manifests = map(project.text, sorted(filter(runner.may_configure, project.files)))
            key = digest("".join([build, fingerprint(repo.root, order.environment), *manifests]))
            cache = copy_build_cache(repo.state.cache / "build", key, build, shell, tests.timeout_s, cancel)
            command = filled(command, "{cache}", [cache])
        reports = Reports(shell.exchange / _REPORT_NAME, checkout.folder, tests.reports, tests.folder)
        timeout_s = min(tests.timeout_s, order.timeout_s or tests.timeout_s)
        completed = shell.run(filled(command, "{files}", selected), timeout_s, cancel=cancel, listener=count)
        try:
            if completed.over_limit:
                raise ReportError(f"{OVER_LIMIT} {completed.over_limit}")
            if completed.obstacle:
                raise ReportError(f"{OBSTRUCTED} {completed.obstacle}")
            if completed.exit_code is None:
                raise ReportError(f"timed out after {timeout_s:g} s")
            # Stored without the checkout's path, so that it can be read again anywhere.
            written = [each.stored() for each in reports.collect(completed.exit_code)]
            for folder in dict.fromkeys((str(Path(shell.workdir, tests.folder)), shell.workdir)):
                written = [portable(each, folder) for each in written]
            raw = written if (context := runner.context(project)) is None else [context, *written]
            report = read_report(runner.name, raw, project.files, "", order.rules)
            not_run += [] if selected or order.results_only else runner.unreported(project, report)
            report = from_the_top(report, tests.folder)
        except ReportError as error:
            problem = str(error)
        interpreter = read_interpreter(shell)
        # Only the baseline's list is ever used, and the baseline is a first run of the whole suite.
        leftover_files = checkout.untracked() if order.attempt == 1 and not (selected or order.results_only) else []
    return result(
        exit_code=completed.exit_code,
        problem=problem,
        report=None if report is None else blobs.put(report.model_dump_json()),
        raw=tuple(map(blobs.put, raw)),
        runners=(runner.name,) * len(raw),
        output=blobs.put(completed.output),
        seconds=completed.seconds,
        leftover_files=tuple(leftover_files),
        not_run=(*not_run, *_not_loaded(report or Report()), *projects_left_out(order)),
        interpreter=interpreter,
    )


def _not_loaded(report: Report) -> list[NotRun]:
    causes = {path: gist(error)[:_CAUSE_LENGTH] for path, error in report.load_errors.items()}
    return [NotRun(what=path, why=f"loading failed ({cause})") for path, cause in causes.items()]


def _enter(project: Project) -> str:
    """Return commands that go to a suite's folder. As with npm, the programs of the packages above it are on PATH."""
    if not project.tests.folder:
        return ""
    programs = ":".join(f"$PWD/{up}node_modules/.bin" for up in project.folders_up)
    return f'cd {shlex.quote(f"./{project.tests.folder}")} || exit\nPATH="{programs}:$PATH"\n'


def _activate(command: str) -> str:
    """Put the environment that a command names on PATH, or a test that starts the project's program finds another."""
    named = _VENV_PROGRAMS.search(command)
    return f'PATH="$PWD/{named[1]}:$PATH"\n' if named else ""


def _amend_scripts(command: str, runner: Runner, project: Project, shell: Shell) -> str:
    """Return commands that make the project's scripts go on past a failure, in this throwaway checkout."""
    copies = []
    for number, path in enumerate(sorted(scripts_started(command, project))):
        script = os.fsdecode(project.repo.read(project.commit, path) or b"")
        if (amended := runner.without_early_exit(script)) != script:
            (shell.exchange / f"script-{number}").write_bytes(os.fsencode(amended))
            copies.append(f"cat {shlex.quote(f'{shell.exchange_inside}/script-{number}')} > {shlex.quote(path)}\n")
    return "".join(copies)
