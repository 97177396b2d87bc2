"""The project's scripts that a command starts, itself or by way of make, npm and other scripts."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.command_line import mentions, simple_commands, values
from scarsd.workspace.runners.manifests import json_table, within

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|if|then|else|do|exec|env|time|[!{]", re.DOTALL)
_LAUNCHES = ("-m", "run", "exec", "npx", "bunx", "uvx", "cargo", "xargs")
_INTERPRETER = re.compile(r"(?:ba|da|z)?sh|source|\.|python[\d.]*|node|tsx|ruby|perl|\$.*")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|da|z)?sh\b")
# A script may also start the program under test, which honest work changes.
_TOOLING = re.compile(r"(?:^|/)(?:scripts?|tools?|hack)/|(?:^|/|_|-)(?:run_?)?(?:tests?|check|lint)\b[^/]*$")
_RULE = re.compile(r"(?m)^([^\s#:=][^#:=\n]*)::?(?!:?=)(.*)((?:\n(?:\t.*|#.*|if.*|else|endif|(?=\n)))*)")
_INCLUDE = re.compile(r"(?m)^-?include[ \t]+(.*)")


def folders_entered(command: str) -> set[str]:
    """Return the top, as "", and each folder that a command may run a program in."""
    return {"", *values(r"\bcd\s+|\s-C\s*|--directory[= ]", command)}


def scripts_started(command: str, project: Project) -> set[str]:
    """List the project's scripts that a command starts. They are only read, so one with a computed name is missed."""
    return _follow(command, project)[0]


def programs_started(command: str, project: Project) -> set[str]:
    """Return the names of the programs that a command or its scripts start, as `ruff` for `make lint`."""
    return _follow(command, project)[1]


def programs_named(command: str) -> set[str]:
    """Return the words that the shell will look up as programs, as they are written."""
    return {words[0] for words in _programs(command)}


def _follow(command: str, project: Project) -> tuple[set[str], set[str]]:
    found: set[str] = set()
    programs: set[str] = set()
    waiting, seen = [(command, frozenset({""}))], set()
    while waiting:
        text, folders = waiting.pop()
        if text in seen:
            continue
        seen.add(text)
        folders |= folders_entered(text)
        for words in _programs(text):
            launched = (word for before, word in pairwise(words) if before in _LAUNCHES)
            programs.update(map(posixpath.basename, (words[0], *launched)))
            if "tox" in words[:3]:
                found |= _existing(["tox.ini"], folders, project)
            elif words[0] in ("make", "$(MAKE)"):
                makefiles = _makefiles(words, folders, project)
                found.update(makefiles)
                waiting.append((_recipes("\n".join(map(project.text, makefiles)), words[1:]), folders))
            elif words[0] in SCRIPT_RUNNERS:
                for manifest in _existing(["package.json"], folders, project):
                    scripts = scripts_run(within(json_table(project.text(manifest)), "scripts"), set(words[1:]))
                    waiting += [(str(script), folders) for script in scripts.values()]
            for path in _existing(_files_run(words), folders, project):
                script = project.text(path)
                if path.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(script):
                    found.add(path)
                    waiting.append((script, folders | {posixpath.dirname(path)}))
                elif _TOOLING.search(path):
                    found.add(path)
    return found, programs


def scripts_run(scripts: dict[str, object], words: set[str]) -> dict[str, object]:
    """Return the package scripts that a command names, with their hooks and the scripts that those name."""
    run: dict[str, object] = {}
    while names := {hook + word for word in words for hook in ("", "pre", "post")} & scripts.keys() - run.keys():
        run |= {name: scripts[name] for name in names}
        words = {word for name in names for word in str(scripts[name]).split()}
    return run


def _programs(text: str) -> Iterator[list[str]]:
    """Return the words of each command, from its program on. Make's own marks before a recipe are left out."""
    for words in simple_commands(re.sub(r"(?m)^\t[@+-]+", "", text)):
        texts = [word.text for word in words]
        while texts and _BEFORE_A_PROGRAM.fullmatch(texts[0]):
            del texts[0]
        if texts:
            yield texts


def _files_run(words: list[str]) -> Iterator[str]:
    """Return the program, and what an interpreter is given to run. In a path, all up to a variable is dropped."""
    scripts = [words[0]]
    for index, word in enumerate(words[:3]):
        if _INTERPRETER.fullmatch(posixpath.basename(word) or word):
            scripts += [each for each in words[index + 1 :] if each == "-m" or not each.startswith("-")][:1]
    return (re.sub(r"^.*\$(?:\([^)]*\)|\{[^}]*\}|\w+)/", "", script) for script in scripts)


def _existing(names: Iterable[str], folders: Collection[str], project: Project) -> set[str]:
    return {posixpath.normpath(posixpath.join(folder, name)) for name in names for folder in folders} & project.files


def _makefiles(words: list[str], folders: Collection[str], project: Project) -> list[str]:
    """List the makefiles that make reads, in order."""
    found = sorted(_existing(values(r"\s-f\s*|--file=", " ".join(words)) or MAKEFILES, folders, project))
    for path in found:
        included = mentions(" ".join(_INCLUDE.findall(project.text(path))))
        found += sorted(_existing(included, folders, project) - set(found))
    return found


def _recipes(makefile: str, arguments: list[str]) -> str:
    """Return what make runs for these targets, or else for its first, and for all that they depend on."""
    rules = [(names.split(), needs, recipe) for names, needs, recipe in _RULE.findall(makefile.replace("\\\n", " "))]
    targets = [name for names, _, _ in rules for name in names if not name.startswith(".")]
    wanted = [word for word in arguments if word in targets] or targets[:1]
    recipes = []
    for target in wanted:
        for names, needs, recipe in rules:
            if target in names:
                wanted += [need for need in needs.split() if need not in wanted]
                recipes.append(f"{needs.partition(';')[2]}{recipe}")
    return "\n".join(recipes)
