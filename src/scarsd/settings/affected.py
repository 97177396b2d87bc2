"""Works out which of a repository's projects a change can affect. Where in doubt, it can."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from scarsd.settings.languages import PYTHON
from scarsd.settings.projects import Found, is_inside
from scarsd.workspace.diff.chores import is_housekeeping
from scarsd.workspace.runners.base import Project

_DECLARED_NAME = re.compile(r"""(?m)^\s*(?:"?name"?\s*[=:]\s*["']|module\s+"?)([\w@/.-]+)""")
_IMPORTABLE = re.compile(r"(?:src/|lib/)?(\w+)(?:\.py|/.*\.py)")
_IN_EVERY_PROJECT = frozenset({"src", "lib", "test", "tests", "conftest", "setup", "__init__"})


def touched(projects: Sequence[Found], changed: Collection[str]) -> list[Found]:
    """List the projects whose own code, tests or data changed."""
    return [
        each
        for each in projects
        if any(each in _owners(projects, path) for path in changed if not is_housekeeping(path))
    ]


def affected(top: Project, projects: Sequence[Found], changed: Collection[str]) -> list[Found]:
    """List the projects that hold a changed file or may use one, and those that use such a project in turn."""
    for path in (path for path in changed if not is_housekeeping(path)):
        if not any(each.folder or path.endswith(each.language.suffixes) for each in _owners(projects, path)):
            return list(projects)  # Any project may read a file that belongs to none.
    reached = touched(projects, changed)
    for used in reached:  # The list grows as it is read.
        reached += [each for each in projects if each not in reached and _uses(top, projects, each, used)]
    holders = [each for path in changed for each in _nearest(projects, path)]
    return [each for each in projects if each in reached or each in holders]


def _nearest(projects: Sequence[Found], path: str) -> list[Found]:
    folder = max((each.folder for each in projects if is_inside(path, each.folder)), key=len, default=None)
    return [each for each in projects if each.folder == folder]


def _owners(projects: Sequence[Found], path: str) -> list[Found]:
    nearest = _nearest(projects, path)
    return [each for each in nearest if path.endswith(each.language.suffixes)] or nearest


def _uses(top: Project, projects: Sequence[Found], user: Found, used: Found) -> bool:
    """Return whether a project may depend on another: it names that one's folder or, in its language, its package."""
    is_nested = _overlap(user.folder, used.folder)
    if user.folder == used.folder or (is_nested and user.language is used.language):
        return True
    if any(_overlap(target, used.folder) for target in _linked_from(top, projects, user)):
        return True
    name = re.escape(posixpath.basename(used.folder))
    # A project inside the other needs no name to reach it, only a way up.
    patterns = [r"\.\.[/'\"]" if is_inside(user.folder, used.folder) else rf"""[/'"]{name}([/'"]|$)|(^|[ =]){name}/"""]
    if user.language is used.language:
        patterns += (rf"(^|[^[:alnum:]_-]){re.escape(name)}([^[:alnum:]_-]|$)" for name in _package_names(top, used))
    lines = top.grep("|".join(patterns), f":(literal){user.folder or '.'}")
    return any(not is_housekeeping(path) and user in _nearest(projects, path) for path in {path for path, _ in lines})


def _overlap(one: str, other: str) -> bool:
    return one == other or is_inside(one, other) or is_inside(other, one)


def _linked_from(top: Project, projects: Sequence[Found], user: Found) -> Iterator[str]:
    """Yield where a project's symbolic links lead out of it. A search of the files' text passes over links."""
    for path, entry in top.repo.entries(top.commit).items():
        if entry.startswith("120000") and not is_housekeeping(path) and user in _nearest(projects, path):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), top.text(path)))
            if user not in _nearest(projects, f"{target}/"):
                yield "" if target == "." else target


def _package_names(top: Project, project: Found) -> set[str]:
    inside = project.folder and f"{project.folder}/"
    files = [path.removeprefix(inside) for path in top.files if path.startswith(inside)]
    manifests = [path for path in files if "/" not in path and project.language.is_manifest(path)]
    names = {name for path in manifests for name in _DECLARED_NAME.findall(top.text(inside + path))}
    if project.language is PYTHON:
        names |= {match[1] for match in map(_IMPORTABLE.fullmatch, files) if match} - _IN_EVERY_PROJECT
    return names
