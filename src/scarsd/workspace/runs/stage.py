"""Running one of a team's stages on a clean checkout of one tree, in the sandbox."""

import re
import threading
from contextlib import suppress

from scarsd.contracts.suite import OVER_LIMIT
from scarsd.contracts.team import JSON_PLACEHOLDER, StageOrder, StageRun
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners.command_line import filled
from scarsd.workspace.runners.scripts import programs_named
from scarsd.workspace.sandbox.shell import shell_at

_REPORT_LIMIT = 32 * 2**20
_NOT_FOUND = re.compile(r"(?m)^\S*bash: line \d+: (.+): (?:command not found|No such file or directory)$")


def run_stage(repo: Repository, order: StageOrder, cancel: threading.Event | None = None) -> StageRun:
    """Run a stage. It is never cached, because a stage may ask the network, as an audit of dependencies does."""
    with shell_at(repo, order.commit, order.environment) as (_, shell):
        path = f"{shell.exchange_inside}/stage.json"
        completed = shell.run(filled(order.command, JSON_PLACEHOLDER, [path]), order.timeout_s, cancel=cancel)
        problem = report = None
        if completed.over_limit:
            problem = f"{OVER_LIMIT} {completed.over_limit}"
        elif completed.obstacle:
            problem = f"could not run, because {completed.obstacle}"
        elif completed.exit_code is None:
            problem = f"timed out after {order.timeout_s:g} s"
        elif completed.exit_code == 0 and (missing := not_found(order.command, completed.output)):
            # `! rg TODO` succeeds wherever there is no rg.
            problem = f"checked nothing, because {missing} was not found"
        elif JSON_PLACEHOLDER in order.command:
            with suppress(OSError):
                report = shell.read_file(path, _REPORT_LIMIT + 1)
        if report and len(report) > _REPORT_LIMIT:
            problem, report = f"wrote over {_REPORT_LIMIT // 2**20} MiB to {JSON_PLACEHOLDER}", None
    blobs = repo.state.blobs
    return StageRun(
        tree=order.tree,
        command=order.command,
        exit_code=completed.exit_code,
        problem=problem,
        output=blobs.put(completed.output),
        report=blobs.put(report) if report else None,
        seconds=completed.seconds,
    )


def not_found(command: str, output: str) -> str | None:
    """Return a program of the command's own that the shell could not find."""
    programs = programs_named(command)
    return next((name for name in _NOT_FOUND.findall(output) if name in programs), None)
