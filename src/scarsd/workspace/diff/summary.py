"""What a candidate changes, read from git alone."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scarsd.contracts.decoding import decode
from scarsd.contracts.settings import Tests
from scarsd.contracts.suite import DiffSummary
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.workspace.assertions import ChangedTests
from scarsd.workspace.diff.checks import HOOK_SUFFIXES, Checks
from scarsd.workspace.diff.chores import is_chore_edit, is_documentation, is_housekeeping, is_lock_or_translation
from scarsd.workspace.diff.embedded import embedded_tests
from scarsd.workspace.diff.split import Split
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import runner_named
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.manifests import dependencies, is_manifest
from scarsd.workspace.syntax import language_of


def summarize_diff(
    repo: Repository, base: str, commit: str, tests: Tests, commands: Sequence[str] = (), rules: int = CURRENT_RULES
) -> DiffSummary:
    """Describe what `commit` changes since `base`. `commands` are those of the user's stages."""
    split = Split(repo, base, commit, tests, rules)
    changes, test_files, code_files = split.changes, split.test_files, split.code_files
    runner = runner_named(tests.runner)
    checks = Checks(Project(repo, base, tests), Project(repo, commit, tests), commands)

    manifests = [change.path for change in changes if is_manifest(change.path)]
    documented = [path for path in code_files if path.endswith((".py", ".rs")) or _holds_prose(path)]
    settings = [
        change.path for change in changes if checks.needs_text(change.path) or change.path.endswith(HOOK_SUFFIXES)
    ]
    paths = sorted({*manifests, *documented, *settings})
    old, new = _texts(repo, base, paths), _texts(repo, commit, paths)

    phrases = (checks.describe(change, old.get(change.path), new.get(change.path)) for change in changes)
    rewritten = tuple(_rewritten_tests(split))
    changed_tests = _changed_tests(repo, base, commit, split) if rules >= 2 else None
    return DiffSummary(
        test_files=test_files,
        code_files=code_files,
        runnable=test_files if all(map(runner.holds_tests, test_files)) else None,
        separated_files=split.separated,
        has_code=_has_code(repo, base, commit, split, rewritten),
        lines_changed=sum(change.added + change.removed for change in changes),
        checks_changed=tuple(filter(None, phrases)),
        shrunk_tests=tuple(filter(changed_tests.has_shrunk, rewritten)) if changed_tests else rewritten,
        assertions=changed_tests.assertions if changed_tests else (),
        changed_doctests=tuple(
            path
            for path in documented
            if embedded_tests(path, old.get(path, ""), is_separated=path in split.separated)
            != embedded_tests(path, new.get(path, ""), is_separated=path in split.separated)
        ),
        new_dependencies=tuple(
            f"{name} ({path})"
            for path in manifests
            for name in sorted(dependencies(path, new.get(path, "")) - dependencies(path, old.get(path, "")))
        ),
    )


def _has_code(repo: Repository, base: str, commit: str, split: Split, rewritten: Sequence[str]) -> bool:
    """Return whether anything changed besides tests and chores."""
    code = [path for path in split.code_files if not is_housekeeping(path)]
    if not code:
        return False
    paths = [path for path in code if not is_lock_or_translation(path)]
    if not set(paths) <= {change.path for change in split.changes if change.status == "M"}:
        return True

    def versions(path: str) -> tuple[bytes, bytes]:
        return repo.read(base, path) or b"", repo.read(commit, path) or b""

    # An old test that was rewritten, say for a new version number, may be the witness of what looks like a chore.
    is_tested = not all(is_chore_edit(path, *versions(path)) for path in rewritten)
    if is_tested and paths != code:
        return True
    for path in paths:
        old, new = (version.code for version in split.sources[path]) if path in split.sources else versions(path)
        if not is_chore_edit(path, old, new, strict=is_tested):
            return True
    # A submodule or a link has no text to compare, and a file's mode is not in its text.
    before, after = repo.entries(base), repo.entries(commit)
    return any(before[path][:6] != after[path][:6] or not after[path].startswith("100") for path in paths)


def _changed_tests(repo: Repository, base: str, commit: str, split: Split) -> ChangedTests:
    # Even a file that only gained lines is read, since an added `return` can cut an assertion off.
    changed = set(split.test_files)
    if all(change.status == "A" for change in split.changes if change.path in changed):
        return ChangedTests({}, {})
    paths = [path for path in split.whole_test_files if language_of(path) and not is_data(path)]
    old, new = _texts(repo, base, paths), _texts(repo, commit, paths)
    for path in sorted(changed & split.sources.keys()):
        old[path], new[path] = (version.tests_in_place for version in split.sources[path])
    return ChangedTests(old, new)


def _rewritten_tests(split: Split) -> Iterator[str]:
    """Yield the old test files from which any line was taken."""
    whole = set(split.whole_test_files)
    for change in split.changes:
        if change.path in split.sources:
            old, new = (Counter("\n".join(version.tests).splitlines()) for version in split.sources[change.path])
            if old - new:
                yield change.path
        elif change.path in whole and (change.removed or change.status == "D"):
            yield change.path


def _holds_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt")) and is_documentation(path)


def _texts(repo: Repository, commit: str, paths: Sequence[str]) -> dict[str, str]:
    return {path: decode(content).text for path, content in repo.read_many(commit, paths).items()}
