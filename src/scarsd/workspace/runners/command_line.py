"""Just enough of the shell's grammar to find a program in a command and add to its arguments."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scarsd.contracts.base import SetupError

_TOKEN = re.compile(
    r"""
      (?P<ignored> \\\n | \#[^\n]* | (?:\d*[<>]+&?|&>+) [ \t]* (?:"[^"]*"|'[^']*'|[^\s;&|()])+ )
    | (?P<separator> [;&|()\n] )
    | (?P<word> (?: "(?:\\.|[^"\\])*" | '[^']*' | `[^`]*` | \$\([^()]*\) | \\. | [^\s;&|()<>"'`\\] )+ )
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Word:
    """A word without its quotes, and where it stands in the command."""

    text: str
    start: int
    end: int


def simple_commands(command: str) -> list[list[Word]]:
    """Return the words of each program that a command starts, without redirections and comments."""
    found: list[list[Word]] = [[]]
    for token in _TOKEN.finditer(command):
        if token.lastgroup == "separator":
            found.append([])
        elif token.lastgroup == "word":
            found[-1].append(Word(_unquoted(token[0]), *token.span()))
    return [words for words in found if words]


@dataclass(frozen=True)
class Invocation:
    """One program's part of a command. `arguments` follow `head`, the word by which it was found."""

    head: Word
    arguments: list[Word]

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.arguments]

    def options(self, *, flags: str = "(?!)", valued: str = "(?!)") -> list[Word]:
        """Return the words of the options that match. A `valued` one takes the next word, unless it has an `=`."""
        found = []
        for index, word in enumerate(self.arguments):
            name, equals, _ = word.text.partition("=")
            if re.fullmatch(valued, name):
                found += self.arguments[index : index + (1 if equals else 2)]
            elif re.fullmatch(flags, name):
                found.append(word)
        return found

    def rewritten(self, command: str, *, drop: Iterable[Word] = (), first: str = "", last: str = "") -> str:
        """Return the command without some of these arguments, and with others before and after them."""
        dropped = set(drop)
        position, parts = self.head.end, [command[: self.head.end], f" {first}" if first else ""]
        for word in self.arguments:
            between = command[position : word.start]
            parts.append(between.rstrip(" ") if word in dropped else between + command[word.start : word.end])
            position = word.end
        return "".join([*parts, f" {last}" if last else "", command[position:]])

    def before(self, separator: str) -> "Invocation":
        """Drop the arguments that the program passes on to another."""
        end = self.texts.index(separator) if separator in self.texts else None
        return Invocation(self.head, self.arguments[:end])


def invocations(command: str, program: str, then: str | None = None) -> list[Invocation]:
    """Return where a command starts a program that matches `program`, with `then` among its arguments."""
    found = []
    for words in simple_commands(command):
        texts = [word.text for word in words]
        names = (index for index, text in enumerate(texts) if re.fullmatch(program, posixpath.basename(text)))
        start = next((index for index in names if "=" not in texts[index]), None)
        if start is None or not is_launcher(texts[:start]) or (then and then not in texts[start:]):
            continue
        head = texts.index(then, start) if then else start
        found.append(Invocation(words[head], words[head + 1 :]))
    return found


def require_direct(command: str, found: list[Invocation], program: str) -> list[Invocation]:
    """Refuse a command that does not start a runner whose printed output is its report, or that converts it."""
    if "{junit}" in command or not found:
        raise SetupError(
            f"The test command `{command}` must start `{program}` itself, and leave the report to scarsd. "
            'For one that writes JUnit XML, set tests.runner = "junit".'
        )
    return found


def is_launcher(before: Sequence[str]) -> bool:
    """Return whether the words before a program's name run it, as `uv run` does and `pip install` does not."""
    return {"install", "add", "make", "just", "tox", "nox", "cd", "echo", "which", "command"}.isdisjoint(before)


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def mentions(command: str) -> set[str]:
    """Return every word of a command that may name a file, a folder or a program, even in quotes or after `=`."""
    words = {word.text for words in simple_commands(command) for word in words}
    pieces = words | {piece for word in words for piece in re.split(r"""[\s=:,;&|()<>'"]+""", word)}
    return {re.sub(r"^(?:\./|\$PWD/|\$\{PWD\}/)+", "", piece).rstrip("/") for piece in pieces} - {""}


def values(option: str, command: str) -> set[str]:
    """Return what follows each match of an option's pattern."""
    return {name for value in re.findall(rf"(?:{option})([^\s;&|]+)", command) for name in mentions(value)}


def filled(template: str, placeholder: str, words: Sequence[str]) -> str:
    """Replace a placeholder with quoted words, whether or not the user has quoted it."""
    return re.sub(rf"""(["']?){re.escape(placeholder)}\1""", lambda _: shlex.join(words), template)
