"""Separating the tests in a Rust source file from its code, and joining the parts of two versions."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from ast_grep_py import SgNode

from scarsd.workspace.syntax import parse, span

# Matched without whitespace. `cfg(any(test, …))` and `cfg(not(test))` are code, since a release can have them.
_FOR_TESTS = re.compile(
    r"#!?\[(?:cfg\((?:test|all\((?:(?:[^()]|\([^()]*\))*,)?test(?:,.*)?\))\)"
    r"|(?:\w+::)*(?:test|rstest|proptest|quickcheck|test_case)(?:\(.*\))?)\]"
)
_PATH = re.compile(r'#\[path="(.*)"\]')
_ROOTS = ("lib.rs", "main.rs", "mod.rs")


@dataclass(frozen=True)
class _Item:
    """A function, module or other item. `head` starts with the space, comments and attributes before it."""

    key: str
    """What identifies it in another version of the file."""
    is_test: bool
    head: str
    body: tuple["_Item", ...] | None = None
    """The items between the braces of a module or an `impl`. `tail` is what follows them."""
    tail: str = ""
    module: str | None = None
    file: str | None = None
    """What a module's `#[path]` says."""
    is_macro: bool = False

    @property
    def text(self) -> str:
        return self.head + "".join(item.text for item in self.body or ()) + self.tail


@dataclass(frozen=True)
class Module:
    """A `mod name;` line. The module is in one of `files`."""

    files: tuple[str, ...]
    is_test: bool


@dataclass(frozen=True)
class RustFile:
    path: str
    root: _Item

    @classmethod
    def parse(cls, path: str, content: bytes) -> Self | None:
        """Return None for a file that is not valid Rust."""
        try:
            text = content.decode()
        except UnicodeDecodeError:
            return None
        if (tree := parse(path, text)) is None:
            return None
        start = len(text) - len(text.removeprefix("\ufeff"))
        items, end = _items(tree.named_children(), text, start)
        return cls(path, _Item("", _has_inner_test_attribute(tree), text[:start], items, text[end:]))

    @property
    def is_test(self) -> bool:
        """Whether `#![cfg(test)]` makes the whole file tests."""
        return self.root.is_test

    @property
    def tests(self) -> list[str]:
        """The items that are compiled only for tests, such as `#[cfg(test)]` modules and `#[test]` functions."""
        return list(_tests(self.root))

    @property
    def test_macros(self) -> list[str]:
        """The macros among the code, if any of them writes tests. Those tests cannot be split off."""
        macros = list(_macros(self.root))
        return macros if any(_FOR_TESTS.search("".join(macro.split())) for macro in macros) else []

    @property
    def tests_in_place(self) -> str:
        """The text without the code, and with each test on the line where it was."""
        kept, rest = [], self.root.text
        for test in self.tests:
            code, _, rest = rest.partition(test)
            kept += ["\n" * code.count("\n"), test]
        return "".join(kept)

    @property
    def code(self) -> bytes:
        return _joined(self.root, _emptied(self.root)).text.strip().encode()

    @property
    def modules(self) -> list[Module]:
        return [
            Module(self._files(item, parents), is_test)
            for item, parents, is_test in _declarations(self.root, (), False)
        ]

    def with_tests_of(self, other: Self, brings_tests: Callable[[str], bool] = lambda path: False) -> bytes:
        """Return this file's code with the tests of another version.

        A module that only `other` has is declared for tests alone, if `brings_tests` says so of its file.
        """
        wanted = [
            item
            for item, parents, _ in _declarations(other.root, (), False)
            if any(map(brings_tests, other._files(item, parents)))
        ]
        if not wanted and self.tests == other.tests:
            return self.root.text.encode()
        return _joined(self.root, other.root, tuple(wanted)).text.encode()

    def _files(self, item: _Item, parents: tuple[str, ...]) -> tuple[str, ...]:
        folder, name = posixpath.split(self.path)
        if item.file and not parents:
            return (posixpath.normpath(posixpath.join(folder, item.file)),)
        is_root = name in _ROOTS or posixpath.basename(folder) == "bin"
        inside = posixpath.join(folder if is_root else self.path.removesuffix(".rs"), *parents)
        names = [item.file] if item.file else [f"{item.module}.rs", f"{item.module}/mod.rs"]
        return tuple(posixpath.normpath(posixpath.join(inside, name)) for name in names)


def possible_parents(path: str) -> Iterator[str]:
    """Yield the files that could declare this one as a module, or declare one of those."""
    while path:
        path = posixpath.dirname(path)
        yield from (f"{path}.rs", *(posixpath.join(path, root) for root in _ROOTS))


def _items(nodes: list[SgNode], text: str, start: int) -> tuple[tuple[_Item, ...], int]:
    """Cut the text from `start` into items, and return them with where the last one ends."""
    items, attributes = [], []
    for node in nodes:
        if node.kind() == "attribute_item":
            attributes.append("".join(node.text().split()))
        elif not node.kind().endswith("comment") or node.field("inner"):
            items.append(_item(node, attributes, text, start))
            start, attributes = span(node).stop, []
    return tuple(items), start


def _item(node: SgNode, attributes: list[str], text: str, start: int) -> _Item:
    name, where = node.field("name"), span(node)
    body = node.field("body") if node.kind() in ("mod_item", "impl_item") else None
    header = text[where.start : span(body).start if body else where.stop]
    item = _Item(
        key=f"{node.kind()} {name.text()}" if name else "".join(header.split()),
        is_test=any(map(_FOR_TESTS.fullmatch, attributes)) or bool(body and _has_inner_test_attribute(body)),
        head=text[start : where.stop],
        module=name.text().removeprefix("r#") if name and node.kind() == "mod_item" else None,
        file=next((found[1] for found in map(_PATH.fullmatch, attributes) if found), None),
        is_macro=node.kind() in ("macro_definition", "macro_invocation", "expression_statement"),
    )
    if body is None:
        return item
    inside = span(body).start + 1
    items, end = _items(body.named_children(), text, inside)
    return replace(item, head=text[start:inside], body=items, tail=text[end : where.stop])


def _has_inner_test_attribute(node: SgNode) -> bool:
    attributes = (each.text() for each in node.named_children() if each.kind() == "inner_attribute_item")
    return any(_FOR_TESTS.fullmatch("".join(each.split())) for each in attributes)


def _tests(parent: _Item) -> Iterator[str]:
    for item in parent.body or ():
        yield from [item.text.strip()] if item.is_test else _tests(item)


def _macros(parent: _Item) -> Iterator[str]:
    for item in parent.body or ():
        if not item.is_test:
            yield from [item.text.strip()] if item.is_macro else _macros(item)


def _declarations(
    parent: _Item, parents: tuple[str, ...], is_test: bool
) -> Iterator[tuple[_Item, tuple[str, ...], bool]]:
    """Yield each `mod name;` with the modules around it, and whether it is compiled only for tests."""
    for item in parent.body or ():
        if item.module and item.body is None:
            yield item, parents, is_test or item.is_test
        elif item.module:
            yield from _declarations(item, (*parents, item.module), is_test or item.is_test)


def _emptied(item: _Item) -> _Item:
    return replace(item, body=())


def _joined(code: _Item, tests: _Item, wanted: tuple[_Item, ...] = ()) -> _Item:
    """Replace the tests among the items of `code` with those of `tests`."""
    if code.body is None:
        return code
    theirs = tests.body or ()
    our_code, their_code = ({item.key for item in items if not item.is_test} for items in (code.body, theirs))
    # An item that changed from code to test, or back, stays as it is here, so that it exists exactly once.
    kept = [item for item in code.body if not item.is_test or item.key in their_code - our_code]
    # A macro is visible only below its definition, so a test goes before the code that it came before.
    before: dict[int, list[_Item]] = {}
    waiting: list[_Item] = []
    partners: dict[int, _Item] = {}
    places: dict[str, list[int]] = {}
    for index, item in enumerate(kept):
        places.setdefault(item.key, []).append(index)
    for item in theirs:
        if item.is_test:
            if item.key not in our_code - their_code:
                waiting.append(item)
        elif places.get(item.key):
            index = places[item.key].pop(0)
            partners[index], before[index], waiting = item, waiting, []
        elif item.module and item.key not in places and (tests_only := _new_module(item, wanted)):
            waiting.append(tests_only)
    body = []
    for index, item in enumerate(kept):
        body += [*before.get(index, ()), _joined(item, partners.get(index, _emptied(item)), wanted)]
    return replace(code, body=(*body, *waiting))


def _new_module(item: _Item, wanted: tuple[_Item, ...]) -> _Item | None:
    """Return a module with its tests and without its code, if it has any tests."""
    tests_only = item if item.body is None else _joined(_emptied(item), item, wanted)
    return replace(tests_only, head=f"\n#[cfg(test)]{item.head}") if tests_only.body or item in wanted else None
