"""Compares the assertions of old tests with what a change leaves of them. It reads syntax, and runs nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from scarsd.contracts.suite import AssertionChange
from scarsd.contracts.text import storable
from scarsd.workspace.assertions.functions import Function, SourceFile
from scarsd.workspace.assertions.languages import LANGUAGES
from scarsd.workspace.assertions.reach import Assertion, reachable, tokens
from scarsd.workspace.syntax import language_of, parse, span

_SHOWN = 300
_LITERAL = re.compile(r'["\d].*|True|False|None|true|false|null|nil', re.DOTALL)
_MATCHES_ERROR = re.compile(r"(raises|warns)\(.*match=|assert(Raises|Warns)(Regex|Message)")
_READS_ERROR = re.compile(r"\bstr\(\w+(\.value)?\)|\.exception\b|\b(e|exc|err)\b")
_REQUIRE = re.compile(r"(?m)^\s*(const|let|var)\s[^=;]*=\s*require\(.*")


class ChangedTests:
    """Two versions of the test files that a change touches, each as texts by path."""

    def __init__(self, old: Mapping[str, str], new: Mapping[str, str]) -> None:
        self._old, self._new = _Version(old), _Version(new)

    @cached_property
    def assertions(self) -> tuple[AssertionChange, ...]:
        """The lost assertions, then the edited ones. That a whole test is gone is for the runs to find."""
        tests = list(self._differences())
        for test in tests:
            for other in tests:
                _cancel(test.gone, other.added)
        found = (change for test in tests if test.stays for change in self._changes(test, tests))
        return tuple(sorted(found, key=lambda each: (each.new is not None, each.path, each.line)))

    def has_shrunk(self, path: str) -> bool:
        """Whether a file from which lines were taken lost more than imports, comments and blank lines."""
        before, after = self._old.files.get(path), self._new.files.get(path)
        if not (before and after):
            return True
        old, new = (Counter(filter(None, map(str.rstrip, _essence(each).splitlines()))) for each in (before, after))
        return bool(old - new)

    def _differences(self) -> Iterator["_Difference"]:
        old, new = self._old.functions, self._new.functions
        heirs = _heirs(old, new)
        for key in {**old, **{key: None for key in new if key not in heirs.values()}}:
            heir = heirs.get(key, key)
            before, after = old.get(key, []), new.get(heir, [])
            if _source(before) == _source(after):
                continue
            gone = self._old.assertions(key, self._new) if before else []
            added = self._new.assertions(heir, self._old) if before or self._new.is_used(heir) else []
            _cancel(gone, added)
            yield _Difference(*key, gone, added, after, stays=bool(before and after))

    def _changes(self, test: "_Difference", tests: list["_Difference"]) -> Iterator[AssertionChange]:
        """Find what took each assertion's place. A call to a helper, or a table, can stand for several."""
        room = [each for each in test.added for _ in range(self._new.weight(each, self._old))]
        successors: dict[int, Assertion] = {}
        for _, index, new in sorted(_likeness(test.gone, test.added), key=lambda pair: pair[:2]):
            if index not in successors and new in room:
                successors[index] = new
                room.remove(new)
        for index, old in enumerate(test.gone):
            found = successors.get(index) or next(filter(None, (each.covering(old, test) for each in tests)), None)
            yield AssertionChange(
                path=storable(test.path),
                test=storable(test.name),
                line=found.line if found and found.path == test.path else _first_line(test.after),
                old=_shown(old, found),
                new=_shown(found, old) if found else None,
            )


_Key = tuple[str, str]  # A path, and a function's name.


class _Version:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.files = {
            path: SourceFile(path, root, language)
            for path, text in texts.items()
            if (language := LANGUAGES.get(language_of(path) or "")) and (root := parse(path, text))
        }
        self.functions = {
            (path, name): same for path, file in self.files.items() for name, same in file.functions.items()
        }
        self._helpers = {same[0].own_name: key for key, same in self.functions.items() if not same[0].is_test}
        self._weights: dict[str, int] = {}

    def assertions(self, key: _Key, other: "_Version") -> list[Assertion]:
        """A helper counts if it asserts in either version, so that gutting it is one finding, not one for each call."""

        def is_helper(name: str) -> bool:
            return bool(self._count(name, other) or other._count(name, self))

        functions = self.functions.get(key, [])
        return [each for function in functions for each in reachable(self.files[key[0]], function, is_helper)]

    def weight(self, assertion: Assertion, other: "_Version") -> int:
        """Count the assertions that this one makes."""
        return max(self._count(assertion.helper, other), 1) if assertion.helper else 1

    def is_used(self, key: _Key) -> bool:
        function = self.functions[key][0]
        return function.is_test or sum(file.words[function.own_name] for file in self.files.values()) > 1

    def _count(self, helper: str, other: "_Version") -> int:
        if helper in self._helpers and helper not in self._weights:
            self._weights[helper] = 0  # It may call itself.
            found = self.assertions(self._helpers[helper], other)
            self._weights[helper] = sum(self.weight(each, other) for each in found)
        return self._weights.get(helper, 0)


@dataclass
class _Difference:
    """The assertions that only the old version of a function has, and those that only the new one has."""

    path: str
    name: str
    gone: list[Assertion]
    added: list[Assertion]
    after: list[Function]
    stays: bool

    def covering(self, old: Assertion, owner: "_Difference") -> Assertion | None:
        """Find a new assertion that has all of an old one's values and names, in itself or in the rows of its table."""
        values = Counter(token for token in old.tokens if _LITERAL.fullmatch(token))
        if not values and self is not owner:
            return None
        names = {each for each in old.tokens if each.isidentifier() and not each.startswith("assert")} - values.keys()
        for new in self.added:
            if self is owner and _absorbs(new, old):
                return new
            has_table = new.in_loop or any(each.decorators or ".each" in each.node.text()[:20] for each in self.after)
            if names <= {*new.tokens} and values <= (self._all_tokens if has_table else Counter(new.tokens)):
                return new
        return None

    @cached_property
    def _all_tokens(self) -> Counter[str]:
        return Counter(token for each in self.after for node in (*each.decorators, each.node) for token in tokens(node))


def _absorbs(new: Assertion, old: Assertion) -> bool:
    """Whether `old` only helped to expect an error, as a bare `fail()` or a look at the message does, and `new` can."""
    return old.tokens == ("fail",) or bool(_MATCHES_ERROR.search(new.text) and _READS_ERROR.search(old.text))


def _heirs(old: Mapping[_Key, list[Function]], new: Mapping[_Key, list[Function]]) -> dict[_Key, _Key]:
    """Pair the functions that moved to another class, group or file."""
    arrived: dict[str, list[_Key]] = {}
    for key, same in new.items():
        if key not in old:
            arrived.setdefault(same[0].own_name, []).append(key)
    left = ((key, arrived.get(same[0].own_name, [])) for key, same in old.items() if key not in new)
    return {key: places.pop() for key, places in left if len(places) == 1}


def _cancel(gone: list[Assertion], added: list[Assertion]) -> None:
    """Take the assertions that are in both lists out of both."""
    common = Counter(each.tokens for each in gone) & Counter(each.tokens for each in added) if gone and added else {}
    for side in (gone, added) if common else ():
        left = Counter(common)
        for each in list(side):
            if left[each.tokens]:
                left[each.tokens] -= 1
                side.remove(each)


def _likeness(gone: list[Assertion], added: list[Assertion]) -> Iterator[tuple[float, int, Assertion]]:
    """Yield pairs with their distance. Only neighbours are compared, so that a huge test takes no quadratic time."""
    spread = abs(len(gone) - len(added)) + 20
    for index, old in enumerate(gone):
        for new in added[max(index - spread, 0) : index + spread]:
            yield -SequenceMatcher(None, old.tokens, new.tokens).quick_ratio(), index, new


def _source(functions: list[Function]) -> str:
    return "\n".join(each.node.text() for each in functions)


def _first_line(functions: list[Function]) -> int:
    return functions[0].node.range().start.line + 1


def _shown(assertion: Assertion, beside: Assertion | None) -> str:
    """Shorten a long assertion to its start and the place where it first differs from its other form."""
    text = storable(assertion.text)
    differing = (at for at, char in enumerate(text) if not beside or beside.text[at : at + 1] != char)
    same = next(differing, len(text))
    if same > _SHOWN * 2 // 3:
        text = f"{text[: _SHOWN // 4]}…{text[same - _SHOWN // 8 :]}"
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN - 1]}…"


def _essence(file: SourceFile) -> str:
    """Return a file's text without its imports and comments."""
    text, start = file.root.text(), span(file.root).start
    kept, at = [], 0
    for where in map(span, file.find(*file.language.imports, *file.language.comments)):
        kept.append(text[at : where.start - start])
        at = max(at, where.stop - start)
    return _REQUIRE.sub("", "".join([*kept, text[at:]]))
