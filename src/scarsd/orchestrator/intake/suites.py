"""Finds out which of a repository's detected suites are not set up on this machine."""

import time
from collections.abc import Collection

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify
from scarsd.contracts.settings import Environment
from scarsd.contracts.suite import SuiteOrder, SuiteRun, is_over_limit
from scarsd.contracts.text import printable
from scarsd.settings.projects import is_inside
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.baseline import require_a_pass, require_usable
from scarsd.workspace.runs.suite import load_report, run_suite


def unusable_suites(
    repo: Repository, base: str, environment: Environment, changed: Collection[str], notify: Notify
) -> dict[str, SetupError]:
    """Run each suite on the base commit, and return the error of each that is of no use there, by its command.

    Few people install every language of a large repository. Any other fault is raised, as for a lone suite, if the
    suite is at the top or its folder changed.
    """
    errors, started = {}, time.time()
    for tests in environment.tests.each:
        notify(printable(f"Trying on the base commit: {tests.typed}"))
        alone = environment.model_copy(update={"tests": tests})
        order = SuiteOrder(commit=base, tree=repo.tree_of(base), environment=alone)
        run = run_suite(repo, order)
        if run.report and not _has_passed(repo, run):
            # The cache cannot tell whether the user has since installed what was missing.
            run = run_suite(repo, order.model_copy(update={"failures_since": started}))
        is_central = not tests.folder or any(is_inside(path, tests.folder) for path in changed)
        try:
            require_usable(repo, run, alone)
            if not is_central:
                require_a_pass(repo, run, alone)
        except SetupError as error:
            if is_central and (_has_passed(repo, run) or run.exit_code is None or is_over_limit(run.problem)):
                raise
            errors[tests.typed] = error
    return errors


def _has_passed(repo: Repository, run: SuiteRun) -> bool:
    return run.report is not None and "passed" in load_report(repo.state.blobs, run.report).cases.values()
