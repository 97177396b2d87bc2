"""Telling tests from code, and pairing the old and the new of each."""

import re
from collections.abc import Callable
from functools import cached_property

from scarsd.contracts.settings import Tests
from scarsd.gate.square import SquareName
from scarsd.workspace.diff.rust import RustFile, possible_parents
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import RUNNERS

# What Rust's unit tests read, in the folder of a crate.
_UNIT_TEST_DATA = re.compile(r"(|.*/)src/(?:.*/)?(?:snapshots/[^/]*\.snap|(?:tests|test_?data)/.*(?<!\.rs))")


def is_test_file(tests: Tests) -> Callable[[str], bool]:
    """Match `tests.paths`, and fixture files anywhere. Those of every runner count, since a script may start any."""
    return matcher([*(tests.paths or ()), *(fixture for runner in RUNNERS for fixture in runner.fixtures)])


def is_snapshot(tests: Tests) -> Callable[[str], bool]:
    return matcher(tests.snapshots)


def may_hold_unit_tests(path: str) -> bool:
    """Return whether `Split` may find tests in a file that `is_test_file` does not match."""
    return path.endswith(".rs") or bool(_UNIT_TEST_DATA.fullmatch(path))


def square_commits(repo: Repository, base: str, candidate: str, tests: Tests, rules: int) -> dict[SquareName, str]:
    """Make the four commits that pair the old and the new tests with the old and the new code."""
    split = Split(repo, base, candidate, tests, rules)
    return {
        "baseline": base,
        "red": repo.candidate(split.new_tests_on_old_code(with_new_modules=True), base),
        "green": candidate,
        "replay": repo.candidate(split.old_tests_on_new_code(), base),
    }


class Split:
    """The change between two commits, divided into tests and code. A Rust source file can hold both."""

    def __init__(self, repo: Repository, old: str, new: str, tests: Tests, rules: int) -> None:
        self._repo, self._old, self._new = repo, old, new
        self.changes = repo.changes(old, new)
        is_test = is_test_file(tests)
        others = [change for change in self.changes if not is_test(change.path)] if rules >= 2 else []
        rust = [change for change in others if change.path.endswith(".rs")]
        paths = [change.path for change in rust]
        before, after = _rust_files(repo, old, paths), _rust_files(repo, new, paths)
        tests_before, tests_after = _test_modules(before), _test_modules(after)
        unit_tests = {change.path for change in others if self._is_unit_test_data(change.path)} | {
            change.path
            for change in rust
            if (change.status == "A" or change.path in tests_before)
            and (change.status == "D" or change.path in tests_after)
        }
        self.whole_test_files = [each.path for each in self.changes if is_test(each.path) or each.path in unit_tests]
        self._added = {change.path for change in rust if change.status == "A"}
        before |= {path: empty for path in self._added if (empty := RustFile.parse(path, b""))}
        self.sources = {
            path: (before[path], after[path])
            for path in paths
            if path in before and path in after and path not in unit_tests
        }
        """Both versions of each changed Rust file that has code, and that could be parsed."""

    @cached_property
    def test_files(self) -> tuple[str, ...]:
        """The files in which tests changed."""
        changed = {*self.whole_test_files, *self._with_changed_tests}
        return tuple(change.path for change in self.changes if change.path in changed)

    @cached_property
    def code_files(self) -> tuple[str, ...]:
        """The files in which anything else changed."""
        only_tests = {path for path, (old, new) in self._with_changed_tests.items() if old.code == new.code}
        only_tests = (only_tests - self._added) | set(self.whole_test_files)
        return tuple(change.path for change in self.changes if change.path not in only_tests)

    @cached_property
    def separated(self) -> tuple[str, ...]:
        """The Rust files whose tests are run both with the old code and with the new."""
        return tuple(
            path
            for path, (old, new) in self.sources.items()
            if (path not in self._added or path in self._new_modules) and old.test_macros == new.test_macros
        )

    def new_tests_on_old_code(self, *, with_new_modules: bool = False) -> str:
        """Return that tree. The tests of a new Rust module can be in it only if the module is, without its code."""
        modules = self._new_modules if with_new_modules else set()
        files = {
            path: old.with_tests_of(new, modules.__contains__)
            for path, (old, new) in self.sources.items()
            if path not in self._added or path in modules
        }
        return self._tree(self._old, self._new, files)

    def old_tests_on_new_code(self) -> str:
        files = {path: new.with_tests_of(old) for path, (old, new) in self._with_changed_tests.items()}
        return self._tree(self._new, self._old, files)

    def _tree(self, code: str, tests: str, sources: dict[str, bytes]) -> str:
        tree = self._repo.graft(code, tests, self.whole_test_files)
        return self._repo.with_files(tree, sources) if sources else tree

    @cached_property
    def _with_changed_tests(self) -> dict[str, tuple[RustFile, RustFile]]:
        return {path: (old, new) for path, (old, new) in self.sources.items() if old.tests != new.tests}

    @cached_property
    def _new_modules(self) -> set[str]:
        """The added Rust files that have tests, or modules with tests, and that the old code can declare."""
        declared = {
            path: (_module_files(new) - _module_files(old)) & self._added & self.sources.keys()
            for path, (old, new) in self.sources.items()
        }

        def with_tests_below(path: str) -> set[str]:
            found = set()
            for child in declared.pop(path, ()):
                if (below := with_tests_below(child)) or self.sources[child][1].tests:
                    found |= {child, *below}
            return found

        return {module for path in self.sources.keys() - self._added for module in with_tests_below(path)}

    def _is_unit_test_data(self, path: str) -> bool:
        found = _UNIT_TEST_DATA.fullmatch(path)
        return found is not None and f"{found[1]}Cargo.toml" in self._repo.files(self._new)


def _rust_files(repo: Repository, commit: str, paths: list[str]) -> dict[str, RustFile]:
    """Parse these files and those that may declare them, as far as they exist and are valid."""
    wanted = sorted({each for path in paths for each in (path, *possible_parents(path))})
    parsed = (RustFile.parse(path, content) for path, content in repo.read_many(commit, wanted).items())
    return {file.path: file for file in parsed if file}


def _module_files(file: RustFile) -> set[str]:
    return {path for module in file.modules for path in module.files}


def _test_modules(files: dict[str, RustFile]) -> set[str]:
    """Return the files that are compiled only for tests, as `src/tests.rs` is after `#[cfg(test)] mod tests;`."""
    found = {path for path, file in files.items() if file.is_test}
    found |= {path for file in files.values() for module in file.modules if module.is_test for path in module.files}
    while below := {path for parent in found & files.keys() for path in _module_files(files[parent])} - found:
        found |= below
    # A file can be declared twice, once for the tests and once for a release.
    code = (file for path, file in files.items() if path not in found)
    return found - {
        path
        for file in code
        for module in file.modules
        if not module.is_test
        for path in module.files
        if not (path in files and files[path].is_test)
    }
