"""Finds out which of a repository's detected suites are not set up on this machine."""

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify
from scarsd.contracts.settings import Environment
from scarsd.contracts.suite import SuiteOrder
from scarsd.contracts.text import printable
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.baseline import require_usable
from scarsd.workspace.runs.suite import load_report, run_suite


def unusable_suites(repo: Repository, base: str, environment: Environment, notify: Notify) -> dict[str, SetupError]:
    """Run each suite on the base commit, and return the error of each in which nothing passes, by its command.

    Few people install every language of a large repository. Any other fault is raised, as for a lone suite.
    """
    errors = {}
    for tests in environment.tests.each:
        notify(printable(f"Trying on the base commit: {tests.typed}"))
        alone = environment.model_copy(update={"tests": tests})
        run = run_suite(repo, SuiteOrder(commit=base, tree=repo.tree_of(base), environment=alone))
        try:
            require_usable(repo, run, alone)
        except SetupError as error:
            has_passed = run.report and "passed" in load_report(repo.state.blobs, run.report).cases.values()
            if has_passed or run.exit_code is None:
                raise
            errors[tests.typed] = error
    return errors
