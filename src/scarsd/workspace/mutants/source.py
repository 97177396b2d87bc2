"""One version of a file, and which parts of it are noise: comments, logging, types and the like."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from ast_grep_py import SgNode

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.text import spelled_out, storable
from scarsd.workspace.diff.rust import RustFile
from scarsd.workspace.mutants.languages import LANGUAGES
from scarsd.workspace.syntax import language_of, parse, span

# A guess, for a file with no syntax tree.
_PLAIN_NOISE = re.compile(
    r"(?m)(?:^|(?<=\s))(?:#(?![a-z{])|//|-- |/\*(?s:.*?)\*/|<!--(?s:.*?)-->|\{#(?s:.*?)#\}).*"
    r"|^[ \t]*(?:#[ \t]*include|import|require|using|(?i:log|logger)(?=\.))\b.*"
)
# Formatters add and drop the other marks.
_WORD = re.compile(r"\w+|->|[^\s\w,;:()'\"`\\]")
_DEFINITION = re.compile(r"_(?:definition|declaration|declarator|item|spec)$|^assignment$")
# Three words in a row make a string a message for people, unless it is SQL.
_PROSE = re.compile(r"(?s)(?!.*\b(?:SELECT|FROM|WHERE|INTO|SET|TABLE)\b).*?[A-Za-z]{2}[,:]? [a-z]+ [a-z]{2}")
_QUOTED = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_STRINGS = ("string", "template_string", "string_literal", "interpreted_string_literal")
_SHORT = 80


def split_lines(text: str) -> list[str]:
    """Split as git and editors do. `str.splitlines` also splits at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def words(code: str) -> tuple[str, ...]:
    """Reduce code to what no formatter changes."""
    return tuple(word for word in _WORD.findall(code) if word != "->")


def function_of(node: SgNode) -> SgNode | None:
    return next((each for each in node.ancestors() if re.search("func|method", each.kind())), None)


class Source:
    """Only the syntax on `rows`, which count from 0, is looked at. A small change to a large file costs little."""

    def __init__(self, path: str, text: str, rows: Iterable[int]) -> None:
        self.path, self.text = path, text
        self.starts = [0, *accumulate(map(len, split_lines(text)))]
        self.language = LANGUAGES.get(language_of(path) or "")
        root = parse(path, storable(text))
        # Where a bracket is missing, the parser makes up one with no text, and reports no error.
        self.root = None if root and text and root.find(regex="^$") else root
        self._rows = sorted(rows)
        self._code = list(text)
        self.nodes = list(self._without_noise(self.root)) if self.root else []
        """The nodes on those rows that are not noise, each before its children."""
        for noise in self._other_noise():
            self._blank(noise)

    @cached_property
    def names(self) -> Counter[str]:
        """How often each word occurs in the file."""
        return Counter(re.findall(r"\w+", self.text))

    @cached_property
    def definitions(self) -> list[tuple[str, int, int]]:
        """Each name that the nodes define, with its row, and the first row of its function or else -1."""
        found = []
        for node in self.nodes:
            if _DEFINITION.search(node.kind()) and (name := node.field("name") or node.field("left")):
                function = function_of(node)
                found.append((name.text(), name.range().start.line, function.range().start.line if function else -1))
        return [each for each in found if each[0].isidentifier()]

    def code(self, where: slice) -> str:
        """Return a part of the text, with spaces in place of noise."""
        return "".join(self._code[where])

    def rows(self, first: int, end: int) -> slice:
        return slice(self.starts[first], self.starts[end])

    def mutant(self, row: int, where: slice, replacement: str, code: str, how: str = "") -> Mutant:
        start, end = (len(self.text[:index].encode(errors="surrogateescape")) for index in (where.start, where.stop))
        code = spelled_out(" ".join(code.split()))
        code = code if len(code) <= _SHORT else f"{code[: _SHORT - 1]}…"
        return Mutant(path=self.path, line=row + 1, start=start, end=end, replacement=replacement, code=code, how=how)

    def _without_noise(self, root: SgNode) -> Iterator[SgNode]:
        patterns = self.language.noise if self.language else {}
        waiting = [root]
        while waiting:
            node = waiting.pop()
            kind, where = node.kind(), node.range()
            nearest = bisect_left(self._rows, where.start.line)
            if nearest == len(self._rows) or self._rows[nearest] > where.end.line:
                continue
            is_prose = kind.endswith("comment") or (kind in _STRINGS and _PROSE.match(node.text()))
            pattern = "" if is_prose or _is_for_one_platform(node) else patterns.get(kind)
            if pattern is not None and (noise := re.match(pattern, node.text(), re.DOTALL)):
                if not noise.lastindex:
                    self._blank(span(node))
                    continue
                self._blank(slice(*(where.start.index + index for index in noise.span(noise.lastindex))))
            yield node
            waiting += reversed(node.named_children())

    def _other_noise(self) -> Iterator[slice]:
        if not (self.root and self.language):
            yield from (slice(*noise.span()) for noise in _PLAIN_NOISE.finditer(self.text))
            yield from (slice(*found.span()) for found in _QUOTED.finditer(self.text) if _PROSE.match(found[0]))
        if language_of(self.path) in ("c", "cpp"):
            yield from _conditionally_compiled(self.text)
        if self.path.endswith(".rs"):
            file = RustFile.parse(self.path, storable(self.text).encode())
            # Where the tests cannot be told from the code, they start at the first sign of one.
            for test in file.tests if file else re.findall(r"(?s)#\[(?:cfg\()?test\b.*", storable(self.text)):
                yield from (slice(*found.span()) for found in re.finditer(re.escape(test), storable(self.text)))

    def _blank(self, where: slice) -> None:
        self._code[where] = ["\n" if character == "\n" else " " for character in self._code[where]]


def _conditionally_compiled(text: str) -> Iterator[slice]:
    """Yield what lies between `#if` and `#endif`, which the tests' build may leave out. `#ifndef` guards a header."""
    opened = []
    for directive in re.finditer(r"(?m)^[ \t]*#[ \t]*(if\w*|endif)", text):
        if directive[1] != "endif":
            opened.append(directive)
        elif opened and (start := opened.pop())[1] != "ifndef":
            yield slice(start.start(), directive.end())


def _is_for_one_platform(node: SgNode) -> bool:
    """Return whether a Rust item has an attribute such as `#[cfg(windows)]`."""
    before = node.prev() if node.kind().endswith("_item") else None
    return before is not None and bool(re.match(r"#\[cfg\(.*\b(?:windows|unix|target_\w+)\b", before.text()))
