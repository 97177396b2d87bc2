"""Replaces calls such as `pnpm -r test` with the scripts that they run.

A runner can be given options only where it is in sight. It also spares the package manager, which may be pinned to a
version that it would have to download, or be installed where the sandbox does not look.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.command_line import Word, is_launcher, simple_commands
from scarsd.workspace.runners.manifests import within
from scarsd.workspace.runners.packages import Package, Workspace

_MANAGERS = ("npm", "pnpm", "yarn", "bun", "turbo", "lerna")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all")
_EVERY_MEMBER = re.compile(r"-r|--recursive|(?:--)?workspaces|--?ws")
_FILTER = re.compile(r"--filter|-F|--workspace|--scope|--include")
_FOLDER = re.compile(r"--prefix|-C|--dir|--cwd")
_IGNORED = re.compile(
    r"-[sqAWptvi]+|--(?:silent|quiet|(?:no-)?color|parallel|sequential|serial|stream|no-bail|continue|all|verbose"
    r"|topological(?:-dev)?|aggregate-output|(?:workspace-)?concurrency=.*|loglevel=.*)"
)
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_KEYWORDS = frozenset({"if", "then", "else", "do", "!", "{"})
# For the calls that are left, as in a shell script. The second is the name from version 11 on.
_ANY_PNPM = "export npm_config_manage_package_manager_versions=false pnpm_config_pm_on_fail=ignore\n"


@dataclass
class _Call:
    """What a package manager is asked to run. `arguments` are as written, with their quotes."""

    folder: str
    names: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)
    is_optional: bool = False
    is_program: bool = False


def expanded(command: str, project: Project) -> str:
    """Return a command that does the same with no package manager. A call that is not understood stays as it is."""
    if (project.root / ".pnp.cjs").exists():
        return command  # With Plug'n'Play, only Yarn can find the programs.
    result = _expanded(command, project, "", ())
    is_pinned = str(Workspace(project, "").root.manifest.get("packageManager")).startswith("pnpm@")
    return _ANY_PNPM + result if is_pinned else result


def steps(command: str) -> list[list[Word]]:
    """Return the words of each program that a command starts, without the shell's keywords before them."""
    found = simple_commands(command)
    for words in found:
        while words and words[0].text in _KEYWORDS:
            del words[0]
    return [words for words in found if words]


def _expanded(command: str, project: Project, folder: str, callers: tuple[tuple[str, str], ...]) -> str:
    parts, copied, seen = [], 0, 0
    folders = [folder]  # One for each open parenthesis, since `cd` lasts until that closes.
    for words in steps(command):
        for mark in re.findall(r"[()]", command[seen : words[0].start]):
            folders = [*folders, folders[-1]] if mark == "(" else folders[:-1] or folders
        seen = words[-1].end
        if words[0].text == "cd":
            folders[-1] = _joined(folders[-1], words[-1].text)
        elif replacement := _replacement(command, words, project, folders[-1], callers):
            parts += [command[copied : words[0].start], replacement]
            copied = seen
    return "".join([*parts, command[copied:]])


def _replacement(
    command: str, words: list[Word], project: Project, folder: str, callers: tuple[tuple[str, str], ...]
) -> str | None:
    texts, written = [word.text for word in words], [command[word.start : word.end] for word in words]
    start = next((index for index, text in enumerate(texts) if text in (*_MANAGERS, *_SEQUENCERS, "--run")), None)
    if start is None or not is_launcher(texts[:start]):
        return None
    if texts[start] == "--run":
        start -= 1
    call = _parse(texts[start:], written[start:], folder)
    if call is None or posixpath.join(call.folder, "package.json") not in project.files:
        return None
    before = [word for word in written[:start] if word not in ("cross-env", "env", "npx", "corepack")]
    variables = before if all(map(_ASSIGNMENT.fullmatch, before)) else []
    wrapper = [] if variables or not before else written[:start]

    workspace, runs = Workspace(project, call.folder), []
    packages = _selected(workspace, call.filters) if call.filters else [workspace.root]
    for pattern in call.names:
        for package in packages:
            scripts = [] if call.is_program else _scripts_named(package, pattern)
            if any((package.folder, name) in callers for name in scripts):
                return None
            for name in scripts:
                if (body := _with_hooks(package, name, call.arguments, wrapper)) is None:
                    return None
                inner = _expanded(body, project, package.folder, (*callers, (package.folder, name)))
                runs.append(_inside(package, folder, name, variables, inner))
            if not scripts and (call.is_program or _is_installed(project, package, call)):
                inner = _expanded(" ".join([*wrapper, pattern, *call.arguments]), project, package.folder, callers)
                runs.append(_inside(package, folder, "", variables, inner))
            elif not (scripts or call.is_optional):
                return None
    return f"( {' && '.join(runs) or 'true'} )" if packages else None


def _parse(texts: list[str], written: list[str], folder: str) -> _Call | None:
    program, call = texts[0], _Call(folder)
    if program == "node":
        texts = [program, "run", *texts[2:]]
    elif program not in (*_MANAGERS, *_SEQUENCERS):
        return None
    verbs: list[str] = []
    every = program in ("turbo", "lerna")
    rest = iter(enumerate(texts[1:], 1))
    for index, text in rest:
        option, equals, value = text.partition("=")
        # Only npm and the task runners read options after a script's name.
        if text == "--" or (call.names and program in ("pnpm", "yarn", "bun")):
            call.arguments += written[index + (text == "--") :]
            break
        if _FILTER.fullmatch(option) or (program, option) in (("npm", "-w"), ("yarn", "workspace")):
            call.filters.append(value if equals else next(rest, (0, ""))[1])
        elif _FOLDER.fullmatch(option):
            call.folder = _joined(folder, value if equals else next(rest, (0, ""))[1])
        elif program in _MANAGERS and _EVERY_MEMBER.fullmatch(text):
            every = True
        elif text == "--if-present":
            call.is_optional = True
        elif text.startswith("-"):
            if not _IGNORED.fullmatch(text):
                return None
        elif text in ("run", "run-script", "exec", "foreach") and not call.names:
            verbs.append(text)
        elif call.names and program == "npm":
            call.arguments.append(written[index])
        else:
            call.names.append(text)
    if not call.names or not _runs_scripts(program, verbs, call.names):
        return None
    call.filters = call.filters or (["*"] if every else [])
    call.is_optional |= every or (bool(call.filters) and program == "pnpm")
    call.is_program = "exec" in verbs
    return call


def _runs_scripts(program: str, verbs: list[str], names: list[str]) -> bool:
    """Tell a script from a command of the program's own, such as `npm install` or `bun test`."""
    if program in ("turbo", "lerna"):
        # Other tasks are left to them, since their settings may say what must come first.
        return any(name.startswith("test") for name in names)
    if program == "npm":
        return bool(verbs) or names == ["test"]
    return bool(verbs) or (program != "bun" and names[0] not in ("install", "add", "pack", "publish", "link"))


def _selected(workspace: Workspace, filters: list[str]) -> list[Package]:
    """Return the members that filters select by name or folder. There are none if a filter is not understood."""

    def matches(package: Package, pattern: str) -> bool:
        folder = _joined(workspace.root.folder, pattern.strip("{}"))
        names = (package.name, package.name.rpartition("/")[2])
        return any(fnmatchcase(name, pattern) for name in names) or fnmatchcase(package.folder, folder)

    if any("..." in each or "[" in each for each in filters):
        return []
    wanted = [each for each in filters if not each.startswith("!")] or ["*"]
    unwanted = [each[1:] for each in filters if each.startswith("!")]
    return [
        package
        for package in workspace.members
        if any(matches(package, each) for each in wanted) and not any(matches(package, each) for each in unwanted)
    ]


def _scripts_named(package: Package, pattern: str) -> list[str]:
    """List the scripts that a name stands for. As in npm-run-all, `*` stops at a colon and `**` does not."""
    expression = re.escape(pattern).replace(r"\*\*", ".+").replace(r"\*", "[^:]*")
    return [name for name in package.scripts if re.fullmatch(expression, name)]


def _is_installed(project: Project, package: Package, call: _Call) -> bool:
    """Return whether a name that is no script is a program, as in `yarn tsc`."""
    folders = (project.root / folder / "node_modules/.bin" for folder in (package.folder, call.folder))
    return not call.is_optional and any((folder / call.names[0]).is_file() for folder in folders)


def _with_hooks(package: Package, name: str, arguments: list[str], wrapper: list[str]) -> str | None:
    """Return a script between its hooks, or None if it has several steps and a wrapper such as `nyc` must see all."""
    body = " ".join([package.scripts[name].strip() or "true", *arguments])
    if wrapper:
        if len(simple_commands(body)) > 1:
            return None
        body = " ".join([*wrapper, "env", body])
    hooks = (package.scripts.get(f"pre{name}"), body, package.scripts.get(f"post{name}"))
    return " && ".join(f"( {each}\n)" for each in hooks if each)


def _inside(package: Package, caller: str, script: str, variables: list[str], command: str) -> str:
    """Make a command run as a package manager would: in its package's folder, with its programs and variables."""
    known: dict[str, object] = {"package_name": package.name, "lifecycle_event": script}
    known |= {"package_version": package.manifest.get("version")}
    known |= {f"package_config_{key}": each for key, each in within(package.manifest, "config").items()}
    exported = [f"npm_{key}={shlex.quote(str(each))}" for key, each in known.items() if each and key.isidentifier()]
    folder = shlex.quote(f"./{posixpath.relpath(f'/{package.folder}', f'/{caller}')}")
    path = 'PATH="$PWD/node_modules/.bin:$OLDPWD/node_modules/.bin:$PATH"'
    return f"( cd {folder} && export {' '.join([*variables, *exported, path])} && {command} )"


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
