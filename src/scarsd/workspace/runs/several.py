"""Running several suites as one, so that the proof sees one report and one exit status."""

from collections.abc import Sequence

from scarsd.contracts.settings import Tests
from scarsd.contracts.suite import NotRun, Report, SuiteOrder, SuitePart, SuiteRun, is_over_limit
from scarsd.storage.blobs import Blobs
from scarsd.workspace.runners import runner_named
from scarsd.workspace.runners.report import merge_reports


def split_order(order: SuiteOrder) -> tuple[SuiteOrder, list[SuiteOrder]]:
    """Return the order as it will be run, and one for each suite. All run whole if a file cannot be run alone."""
    suites = order.environment.tests.each
    selections = [tuple(path for path in order.files or () if _holds(tests, path)) for tests in suites]
    is_selectable = all(tests.select for tests, files in zip(suites, selections, strict=True) if files)
    if not is_selectable or set(order.files or ()).difference(*selections):
        order = order.model_copy(update={"files": None})
    orders = []
    for tests, files in zip(suites, selections, strict=True):
        if order.files is None or files:
            environment = order.environment.model_copy(update={"tests": tests})
            orders.append(
                order.model_copy(update={"environment": environment, "files": files if order.files else None})
            )
    return order, orders


def merge_runs(blobs: Blobs, order: SuiteOrder, ran: Sequence[tuple[SuiteOrder, SuiteRun]]) -> SuiteRun:
    """Combine the suites' runs. If one has no report, the whole has none."""
    reports, problems, statuses, unexplained, parts, output = [], [], [], [], [], b""
    for each, run in ran:
        tests = each.environment.tests
        where = f"in {tests.folder or '.'}/"
        parts.append(SuitePart(folder=tests.folder, **run.model_dump(include={*SuitePart.model_fields})))
        output += f"$ {tests.typed}\n".encode(errors="replace") + blobs.get(run.output) + b"\n"
        statuses.append(0 if run.exit_code in runner_named(tests.runner).no_tests_statuses else run.exit_code)
        if run.report is None:
            problems.append(f"{run.problem} ({where})")
            continue
        reports.append(Report.model_validate_json(blobs.get(run.report)))
        if reports[-1].shows_failure != (statuses[-1] != 0):
            unexplained.append(f"exited with status {run.exit_code} {where}, which its report does not explain")
    report = merge_reports(reports)
    status = None if None in statuses else next(filter(None, statuses), 0)
    if report.shows_failure == (status != 0):
        problems += unexplained  # Another suite's failures would otherwise cover these up.
    runs = [run for _, run in ran]
    return SuiteRun(
        tree=order.tree,
        files=order.files,
        attempt=order.attempt,
        exit_code=status,
        problem=max(problems, key=is_over_limit, default=None),
        report=None if problems else blobs.put(report.model_dump_json()),
        raw=(),
        output=blobs.put(output),
        seconds=sum(run.seconds for run in runs),
        leftover_files=tuple(sorted({path for run in runs for path in run.leftover_files})),
        not_run=(*(each for run in runs for each in run.not_run), *projects_left_out(order)),
        parts=tuple(parts),
    )


def projects_left_out(order: SuiteOrder) -> list[NotRun]:
    return [NotRun(what=what, why=why) for what, why in order.environment.tests.left_out.items()]


def _holds(tests: Tests, path: str) -> bool:
    inside = f"{tests.folder}/" if tests.folder else ""
    return path.startswith(inside) and runner_named(tests.runner).holds_tests(path.removeprefix(inside))
