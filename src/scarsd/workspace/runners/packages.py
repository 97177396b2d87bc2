"""The JavaScript packages of one commit: their scripts, their workspace, and which of them the tests need built."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from scarsd.workspace.git.globs import matcher
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.command_line import mentions
from scarsd.workspace.runners.manifests import Table, json_table, within
from scarsd.workspace.runners.scripts import scripts_run

BUILD_SCRIPTS = ("build", "compile", "prepare")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_PNPM_PACKAGES = re.compile(r"(?m)^packages:\s*(\[[^\]]*|.*(?:\n(?:[ \t#-].*|(?=\r?\n)))*)")
_OUTPUT_FOLDERS = frozenset({"dist", "build", "lib", "out"})
_SOURCES = ("*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.cts", "*.mts", "*.tsx", "*.vue", "*.svelte")
_RUN_BY_TESTS = re.compile(r"(?:^|[/._-])(?:tests?|specs?|bin)[/._-]")
_HOOKS = re.compile("husky|hook")
_QUOTED = re.compile(r"""['"`]([\w@./-]+)['"`]""")


@dataclass(frozen=True)
class Package:
    folder: str
    manifest: Table

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        """Return the scripts, without the placeholder that `npm init` writes."""
        found = within(self.manifest, "scripts").items()
        return {name: body for name, body in found if isinstance(body, str) and "no test specified" not in body}

    @property
    def build(self) -> str | None:
        """Return the name of the script that builds the package. `prepare` may only install git hooks."""
        names = (name for name in BUILD_SCRIPTS if name in self.scripts)
        return next((name for name in names if name != "prepare" or not _HOOKS.search(self.scripts[name])), None)

    @property
    def dependencies(self) -> Table:
        return {name: spec for kind in _DEPENDENCIES for name, spec in within(self.manifest, kind).items()}

    def holds(self, path: str) -> bool:
        return not self.folder or f"{path}/".startswith(f"{self.folder}/")


class Workspace:
    """A package and the members that it lists, if any."""

    def __init__(self, project: Project, folder: str) -> None:
        self._project = project
        self.root = self._package(folder)

    def _package(self, folder: str) -> Package:
        return Package(folder, json_table(self._project.text(posixpath.join(folder, "package.json"))))

    @cached_property
    def members(self) -> list[Package]:
        """List the members, each after those that it depends on."""
        globs = [re.sub(r"^(!?)(?:\./)?(.*?)/?$", r"\1/\2/package.json", glob) for glob in self._member_globs()]
        is_member = matcher(globs)
        folders = (each for each in self._project.folders_with("package.json") if each and self.root.holds(each))
        found = {
            folder: self._package(folder)
            for folder in sorted(set(folders) - {self.root.folder})
            if is_member(f"{posixpath.relpath(folder, self.root.folder or '.')}/package.json")
        }
        named = {package.name: folder for folder, package in found.items()}
        needs = {folder: [named[n] for n in package.dependencies if n in named] for folder, package in found.items()}
        while True:
            try:
                return [found[folder] for folder in TopologicalSorter(needs).static_order()]
            except CycleError as error:  # Package managers allow cycles.
                needed, folder = error.args[1][:2]
                needs[folder].remove(needed)

    def _member_globs(self) -> list[str]:
        pnpm = _PNPM_PACKAGES.search(self._project.text(posixpath.join(self.root.folder, "pnpm-workspace.yaml")))
        if pnpm:
            return re.findall(r"[\w!.*@][\w.*@/-]*", re.sub("#.*", "", pnpm[1]))
        listed = within(self.root.manifest, "workspaces").get("packages") or self.root.manifest.get("workspaces")
        return [glob for glob in listed if isinstance(glob, str)] if isinstance(listed, list) else []

    def installed_as_copies(self) -> list[str]:
        """List the folders of `file:` dependencies that were copied into `node_modules`, as Yarn and pnpm do."""
        found, top = set(), self._project.root
        for package in (self.root, *self.members):
            for name, spec in package.dependencies.items():
                if not str(spec).startswith("file:"):
                    continue
                folder = posixpath.normpath(posixpath.join(package.folder, str(spec).removeprefix("file:")))
                installed = (top / place / "node_modules" / name for place in (package.folder, self.root.folder))
                is_copy = any(each.is_dir() and each.resolve() != (top / folder).resolve() for each in installed)
                if is_copy and f"{folder}/package.json" in self._project.files:
                    found.add(folder)
        return sorted(found)

    def to_build(self, command: str) -> list[Package]:
        """List, in order, the packages whose output the tests load, unless the test command builds by itself."""
        packages, words = [*self.members, self.root], mentions(command)
        builds_by_itself = {"build", "compile"} & {*words, *scripts_run(dict(self.root.scripts), words)}
        if builds_by_itself or not any(package.build for package in packages):
            return []
        needed = {package.folder for package in packages if self._is_output_used(package)}
        for package in reversed(packages):
            if package.folder in needed:
                needed |= {each.folder for each in self.members if each.name in package.dependencies}
                if not package.build and self._is_output_used(package):
                    needed.add(self.root.folder)
        return [package for package in packages if package.folder in needed and package.build]

    def _is_output_used(self, package: Package) -> bool:
        entries = (package.manifest.get(key) for key in ("main", "module", "exports", "bin"))
        tops = {posixpath.normpath(entry).partition("/")[0] for entry in _strings(list(entries)) if "*" not in entry}
        outputs = {name for name in tops | _OUTPUT_FOLDERS if not self._is_committed(package, name)}
        paths = tuple(f"{posixpath.join(package.folder, name)}/" for name in outputs)
        if any(word.partition("/")[0] in outputs for word in mentions(package.scripts.get("test", "")) if "/" in word):
            return True
        for file, quoted in self._quoted:
            is_tests = bool(_RUN_BY_TESTS.search(file))
            target = posixpath.normpath(posixpath.join(posixpath.dirname(file), quoted))
            if is_tests and (
                f"{target}/".startswith(paths) or posixpath.join(package.folder, quoted).startswith(paths)
            ):
                return True
            by_name = bool(package.name) and f"{quoted}/".startswith(f"{package.name}/")
            is_entry = by_name or (quoted.startswith(".") and target == (package.folder or "."))
            if is_entry and tops & outputs and (is_tests or self._is_in_another_tested_member(file, package)):
                return True
        return False

    def _is_committed(self, package: Package, name: str) -> bool:
        path = posixpath.normpath(posixpath.join(package.folder, name))
        return name.startswith(".") or path in self._committed or f"{path}.js" in self._committed

    @cached_property
    def _committed(self) -> set[str]:
        """Return every file and folder."""
        return {str(each) for path in map(PurePosixPath, self._project.files) for each in (path, *path.parents)}

    def _is_in_another_tested_member(self, file: str, package: Package) -> bool:
        return any(each.holds(file) for each in self._tested_members if each is not package)

    @cached_property
    def _tested_members(self) -> list[Package]:
        """List the members that have tests, or that such a member depends on. An example is neither."""
        tests = list(filter(_RUN_BY_TESTS.search, self._project.files))
        found: list[Package] = []
        for member in reversed(self.members):
            if any(map(member.holds, tests)) or any(member.name in each.dependencies for each in found):
                found.append(member)
        return found

    @cached_property
    def _quoted(self) -> set[tuple[str, str]]:
        """Return each source file with each string in it that may name a file or a package."""
        names = "|".join(re.escape(each.name).replace(r"\-", "-") for each in (self.root, *self.members) if each.name)
        starts = "|".join(filter(None, (r"\.\.?[/'\"]", *sorted(_OUTPUT_FOLDERS), names)))
        lines = self._project.grep(f"['\"`]({starts})", *_SOURCES)
        return {(path, quoted) for path, line in lines for quoted in _QUOTED.findall(line)}


def _strings(value: object) -> Iterator[str]:
    """Yield the strings at any depth of a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
