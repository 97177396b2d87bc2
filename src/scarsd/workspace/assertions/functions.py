"""Finds the tests and helpers in a test file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ast_grep_py import SgNode

from scarsd.workspace.assertions.languages import Language
from scarsd.workspace.syntax import span

CALLS = ("call", "call_expression", "macro_invocation")
# The fields of a member's owner and name.
MEMBERS = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "scoped_identifier": ("path", "name"),
}


@dataclass(frozen=True)
class Function:
    """A test, a group of tests or a helper. `name` is as its runner would give it, without the file."""

    name: str
    node: SgNode
    is_test: bool

    @property
    def own_name(self) -> str:
        return re.split("::| > ", self.name)[-1]

    @property
    def decorators(self) -> list[SgNode]:
        """Python's decorators or Rust's attributes."""
        before = takewhile(lambda each: each.kind().endswith(("decorator", "attribute_item", "comment")), _before(self))
        return [each for each in before if not each.kind().endswith("comment")]


class SourceFile:
    def __init__(self, path: str, root: SgNode, language: Language) -> None:
        self.path, self.root, self.language = path, root, language
        self.functions: dict[str, list[Function]] = {}
        """By name. JavaScript lets several tests have one."""
        self.starts: set[tuple[int, int]] = set()
        """The span of each function, for a walk through the one around it to skip."""
        around: list[tuple[int, str, bool]] = []
        for node in self.find(*language.functions, *language.scopes, *self._test_calls):
            where = span(node)
            while around and around[-1][0] <= where.start:
                around.pop()
            prefix, in_function = around[-1][1:] if around else ("", False)
            if (title := self._title(node)) is not None:
                self._add(Function(prefix + title, node, is_test=True))
                is_group = not re.match(r"(t\.)?[fx]?(it|test|specify)\b(?!\.describe)", node.text())
                around.append((where.stop, f"{prefix}{title} > ", not is_group))
            elif in_function or not (name := defined_name(node)):
                continue
            elif node.kind() in language.scopes:
                around.append((where.stop, f"{prefix}{name}::", False))
            else:
                self._add(Function(prefix + _receiver(node) + name, node, self._is_test(name, node)))
                around.append((where.stop, prefix, True))

    def find(self, *kinds: str) -> list[SgNode]:
        return self.root.find_all(any=[{"kind": kind} for kind in kinds])

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self.root.text()))

    @property
    def _test_calls(self) -> tuple[str, ...]:
        return ("call_expression",) if re.fullmatch(self.language.test_calls, "test()") else ()

    def _add(self, function: Function) -> None:
        same_name = self.functions.setdefault(function.name, [])
        if self.path.endswith(".py"):
            same_name.clear()  # The later definition replaces the earlier, which then never runs.
        same_name.append(function)
        self.starts.add((span(function.node).start, span(function.node).stop))

    def _title(self, node: SgNode) -> str | None:
        if node.kind() != "call_expression" or not re.fullmatch(self.language.test_calls, dotted(node)):
            return None
        given = arguments(node)
        # Not the `it.each(rows)` of `it.each(rows)(title, body)`, nor a hook.
        if len(given) < 2 or ((parent := node.parent()) and parent.kind() == "call_expression"):
            return None
        return given[0].text()[1:-1] if given[0].kind().endswith("string") else given[0].text()

    def _is_test(self, name: str, node: SgNode) -> bool:
        marks = (each.text() for each in Function(name, node, is_test=False).decorators)
        return bool(re.fullmatch(self.language.test_names, name)) or any(
            re.match(r"#\[[\w:]*test|@[\w.]*fixture\(.*autouse", mark) for mark in marks
        )


def defined_name(node: SgNode) -> str | None:
    """Return the name that a definition gives. A variable counts only if it holds a function."""
    name, value = node.field("name"), node.field("value")
    if node.kind() == "variable_declarator" and not (value and "function" in value.kind()):
        return None
    return name.text() if name else None


def dotted(node: SgNode) -> str:
    """Spell a chain of members and calls without its arguments, as in `expect().not.toBe()`."""
    parts: list[str] = []
    link: SgNode | None = node
    while link:
        kind = link.kind()
        if kind in CALLS:
            parts.append("()")
            link = link.field("macro" if kind == "macro_invocation" else "function")
        elif kind in MEMBERS:
            link, member = map(link.field, MEMBERS[kind])
            parts.append(f".{member.text() if member else ''}")
        else:
            parts.append(link.text() if link.is_leaf() else "_")
            break
    return "".join(reversed(parts))


def arguments(call: SgNode) -> list[SgNode]:
    given = call.field("arguments")
    return statements(given) if given else []


def statements(node: SgNode) -> list[SgNode]:
    """Return a node's named children, without comments."""
    return [each for each in node.named_children() if not each.kind().endswith("comment")]


def _receiver(node: SgNode) -> str:
    receiver = node.field("receiver")
    return "".join(f"{name}::" for name in re.findall(r"\w+", receiver.text())[-1:]) if receiver else ""


def _before(function: Function) -> Iterator[SgNode]:
    node = function.node.prev()
    while node:
        yield node
        node = node.prev()
