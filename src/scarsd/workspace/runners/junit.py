"""Any runner that can write JUnit XML."""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import cache

from scarsd.contracts.suite import Report
from scarsd.workspace.runners.base import TEST_FOLDERS, Project, Raw, ReportError, Runner, is_data
from scarsd.workspace.runners.junit_xml import JUnitCase, read_cases
from scarsd.workspace.runners.manifests import json_table
from scarsd.workspace.runners.pytest import EXPORT_KEEP_GOING
from scarsd.workspace.runners.report import PathFinder, ReportBuilder

_TEST_NAME = re.compile(r"test_.*\.\w+|.*[._](?:test|spec)\.\w+|.*Tests?\.\w+")
_CLASS_FILES = (".java", ".kt", ".scala", ".groovy", ".cs", ".php", ".py", ".rb")
# Left to itself, jest-junit omits a file that does not load, and names no test's file.
_JEST = ': "${JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true}" "${JEST_JUNIT_ADD_FILE_ATTRIBUTE=true}"\n'
_JEST += "export JEST_JUNIT_REPORT_TEST_SUITE_ERRORS JEST_JUNIT_ADD_FILE_ATTRIBUTE\n"
_OWN_FILES = re.compile(
    r"playwright\.config\.\w+|karma\.conf\.\w+|\.rspec|phpunit(?:\.dist)?\.xml(?:\.dist)?"
    r"|junit-platform\.properties|(?:maven|jvm)\.config|.*\.runsettings"
)
_SUREFIRE = re.compile(
    r"<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>|<(?:skipTests|maven\.test\.[\w.]+)>[^<]*", re.DOTALL
)


class JUnit(Runner):
    """The command may start any of the `known` runners, so whatever configures one of them counts here too."""

    name = "junit"
    manifests = ("pom.xml",)

    def __init__(self, known: Sequence[Runner]) -> None:
        self._known = known
        self.no_tests_statuses = tuple(status for runner in known for status in runner.no_tests_statuses)

    def is_run_by(self, command: str, project: Project) -> bool:
        return True

    def prepare(self, command: str) -> str:
        return f"{_JEST}{EXPORT_KEEP_GOING}\n{self.without_early_exit(command)}"

    def without_early_exit(self, script: str) -> str:
        for each in self._known:
            script = each.without_early_exit(script)
        return script

    def paths(self, project: Project) -> tuple[str, ...]:
        folders = ("**/test/**", "/spec/**", "**/__tests__/**", "**/__mocks__/**", "**/__fixtures__/**")
        return (*TEST_FOLDERS, *folders, "test_*.*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "*.snap")

    def holds_tests(self, path: str) -> bool:
        return bool(_TEST_NAME.fullmatch(posixpath.basename(path))) and not is_data(path)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        paths, builder = PathFinder(files), ReportBuilder()
        for report in raw:
            names = _Names(paths, report.origin)
            for case in read_cases(report.content):
                if not case.name:
                    raise ReportError("wrote a report with a test that has no name, so runs cannot be compared")
                if unloaded := names.unloaded(case):
                    builder.add_load_error(unloaded, case.message)
                else:
                    owner = names.owner(case.file, case.classname, case.suites)
                    builder.add(owner + case.name, case.status, case.message)
        return builder.report()

    def may_configure(self, path: str) -> bool:
        name = posixpath.basename(path)
        return name == "pom.xml" or bool(_OWN_FILES.fullmatch(name)) or any(e.may_configure(path) for e in self._known)

    def settings_in(self, path: str, text: str | None) -> object:
        name = posixpath.basename(path)
        if _OWN_FILES.fullmatch(name):
            return text
        if name == "pom.xml":
            return ["".join(part.split()) for part in _SUREFIRE.findall(text or "")]
        own = json_table(text or "").get("jest-junit") if name == "package.json" else None
        return own, [each.settings_in(path, text) for each in self._known if each.may_configure(path)]

    def plugins(self, project: Project) -> Collection[str]:
        return {path for each in self._known for path in each.plugins(project)}

    def companions(self, project: Project) -> Collection[str]:
        return {program for each in self._known for program in each.companions(project)}

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return any(each.is_shadowed_by(path, added, folders) for each in self._known)


class _Names:
    """Names one report's tests by their file where it gives a clue to that, and otherwise by suite and class.

    The packages of a monorepo reuse both kinds of name, so where the report lay tells them apart.
    """

    def __init__(self, paths: PathFinder, origin: str) -> None:
        self._paths = paths
        self._near = posixpath.splitext(origin)[0]
        self._folder = posixpath.dirname(origin)
        self.owner = cache(self._owner)

    def unloaded(self, case: JUnitCase) -> str | None:
        """Return the file or package that did not load, if this case is the test that a runner makes up to say so."""
        if case.status != "failed":
            return None
        if case.name == "TestMain" and not case.classname and any(case.suites):
            return self._owner("", "", case.suites).removesuffix("::")
        if case.summary == "collection failure":
            return self._file(case.name.replace(".", "/") + ".py")
        is_path = "/" in case.name or case.classname in (case.name, "Test suite failed to run")
        return self._file(case.name) if is_path else None

    def _owner(self, file: str, classname: str, suites: tuple[str, ...]) -> str:
        if path := self._file(classname):
            parts = [path]
        elif located := self._class_file(classname):
            parts = located
        elif path := next(filter(None, map(self._file, (file, *reversed(suites)))), None):
            parts = [path, classname]
        else:
            parts = [self._folder, *suites, classname]
        return "".join(f"{part}::" for part in dict.fromkeys(parts) if part)

    def _file(self, clue: str) -> str | None:
        return self._paths.find(clue, self._near)

    def _class_file(self, classname: str) -> list[str] | None:
        """Split a class's name into its file and the rest: `org.shop.CartTest$Empty` is in `org/shop/CartTest.java`."""
        parts = re.split(r"[.$\\]", classname)
        for length in range(len(parts), 1, -1):
            for suffix in _CLASS_FILES:
                if path := self._file("/".join(parts[:length]) + suffix):
                    return [path, *parts[length:]]
        return None
