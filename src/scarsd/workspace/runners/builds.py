"""The builds that come before a JavaScript test command.

The tests run though a build fails, since it may have failed before the change too. Its output is then added to their
report and read as a load error, so a change that breaks a build is a regression even where the files still appear.
"""

import re
import shlex
from collections.abc import Iterable

from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.package_scripts import expanded
from scarsd.workspace.runners.packages import BUILD_SCRIPTS, Package

_FIRST = re.compile(rf"(npm run (?:{'|'.join(BUILD_SCRIPTS)})(?: --prefix (?:'[^']*'|[^\s;']+))?); ")
# No runner's report holds a NUL.
_FAILED = re.compile(rb"\0failed: (.*)\n")


def before(command: str, packages: Iterable[Package]) -> str:
    """Put the builds of these packages before a command."""
    builds = []
    for package in packages:
        place = f" --prefix {shlex.quote(package.folder)}" if package.folder else ""
        builds.append(f"npm run {package.build}{place}")
    return "; ".join([*builds, command])


def split_command(command: str) -> tuple[list[str], str]:
    """Return the builds with which a command starts, and the rest of it."""
    builds = []
    while first := _FIRST.match(command):
        builds.append(first[1])
        command = command[first.end() :]
    return builds, command


def around(tests: str, builds: list[str], project: Project) -> str:
    """Return a script that runs the builds and then the tests, and adds each failed build to the report."""
    if not builds:
        return tests
    lines = []
    for build in builds:
        record = f"printf '\\0failed: %s\\n' {shlex.quote(build)}; tr -d '\\0' < {{junit}}-build"
        lines += [
            f"( {expanded(build, project)}\n) > {{junit}}-build 2>&1 || {{ {record}; }} >> {{junit}}-failed",
            "cat {junit}-build",
        ]
    lines += [
        f"( {tests}\n); status=$?",
        "if [ -f {junit} ] && [ -s {junit}-failed ]; then cat {junit}-failed >> {junit}; exit 1; fi",
        'exit "$status"',
    ]
    return "\n".join(lines)


def split_report(content: bytes) -> tuple[bytes, dict[str, str]]:
    """Return what the runner wrote, and the output of each build that failed."""
    report, *rest = _FAILED.split(content)
    texts = [each.decode(errors="replace") for each in rest]
    return report, dict(zip(texts[::2], texts[1::2], strict=True))
