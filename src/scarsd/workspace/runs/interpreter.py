"""Finding out which interpreter a test command starts, by asking the shell that runs it."""

import posixpath
import re
import shlex
from itertools import dropwhile

from scarsd.contracts.decoding import decode
from scarsd.contracts.text import printable
from scarsd.workspace.runners.base import ReportError
from scarsd.workspace.runners.command_line import simple_commands
from scarsd.workspace.runs.reports import read_left_file
from scarsd.workspace.sandbox.shell import Shell

_ANSWER = "interpreter"
_LONGEST_ANSWER = 1_000
# Each program, with the argument that has it print its version. pytest would take too long to say.
_PROGRAMS = {r"(?:python|pypy)[\d.]*t?|node|cargo": "--version", "go": "version", "pytest": ""}
_RUN_BY_NODE = "npm|npx|pnpm|yarn|corepack|jest|mocha|ava|tape|vitest|tsx|c8|nyc"
# Putting a package's own programs first, as npm does, leaves the interpreter as it was.
_NEW_PATH = re.compile(r"PATH=(?!(?:[^:]*/node_modules/\.bin:)+\$PATH$)")


def ask_for_interpreter(command: str, shell: Shell) -> str:
    """Return commands to put before `command`. There are none where the answer would be a guess, as with `make`."""
    has_moved = False
    for words in simple_commands(command):
        texts = [word.text for word in words]
        if texts[0] in ("source", ".", "eval") or any(map(_NEW_PATH.match, texts)):
            break
        has_moved |= texts[0] in ("cd", "pushd")
        program = next(dropwhile(lambda text: "=" in text or text in ("env", "exec"), texts), "")
        if re.fullmatch(_RUN_BY_NODE, posixpath.basename(program)):
            program = "node"
        if has_moved and "/" in program:
            break
        for pattern, argument in _PROGRAMS.items():
            if re.fullmatch(pattern, posixpath.basename(program)):
                name, answer = shlex.quote(program), shlex.quote(f"{shell.exchange_inside}/{_ANSWER}")
                version = f" && {name} {argument}" if argument else ""
                return f"{{ command -v {name}{version}; }} > {answer} 2> /dev/null\n"
    return ""


def read_interpreter(shell: Shell) -> str | None:
    """Return the answer, as in `.venv/bin/python (Python 3.12.1)`."""
    try:
        answer = read_left_file(shell.exchange / _ANSWER, _LONGEST_ANSWER)
    except ReportError:
        return None
    path, _, version = printable(decode(answer).text).strip().partition("\n")
    path = path.removeprefix(f"{shell.workdir}/")
    return f"{path} ({version.splitlines()[0]})" if version else path or None
