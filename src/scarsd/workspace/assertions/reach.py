"""Finds the assertions that a function can reach, by its syntax alone."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from ast_grep_py import SgNode

from scarsd.workspace.assertions.functions import (
    CALLS,
    MEMBERS,
    Function,
    SourceFile,
    arguments,
    defined_name,
    dotted,
    statements,
)
from scarsd.workspace.syntax import span

_BLOCKS = ("block", "statement_block", "statement_list")
_IFS = ("if_statement", "if_expression", "elif_clause")
_LOOPS = ("for_statement", "for_in_statement", "for_expression", "while_statement", "while_expression")
_CLOSURES = ("lambda", "arrow_function", "function_expression", "closure_expression")
_STRINGS = ("string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal")
_EXIT = re.compile(r"(return|raise|throw|break|continue)_(statement|expression)")
_FALSE = re.compile(
    r"False|false|0|None|null|undefined|not True|! true|(False and|false &&) .*|.* (and False|&& false)"
)
_TRUE = re.compile(r"True|true|1|not False|! false|(True or|true \|\|) .*|.* (or True|\|\| true)")
_EMPTY = re.compile(r"|\[ \]|\{ \}|range 0|0 \.\. 0|.* \[ : 0 \]")
_CATCHES_ASSERTIONS = re.compile(r"except\s*:|(except|.*\bsuppress\().*\b(AssertionError|(Base)?Exception)\b|catch\b")
_HELPER = re.compile(r"(\w+\.)?_?(assert|check|verify|expect(?=\w))\w*\(\)")
_VACUOUS = re.compile(
    r"(self\.assertTrue|assert(\.ok|\.True|!)?|t\.(true|ok)|require\.True)\((t,)?([tT]rue|1)\)"
    r"|(self\.assertEqual|assert_eq!|assert\.\w*[eE]qual|t\.is)\((t,)?(?P<left>\d+|[tT]rue),(?P=left)\)"
    r"|expect\((?P<value>\d+|true)\)\.to(Be|Equal|BeTruthy)\((?P=value)?\)"
)


@dataclass(frozen=True)
class Assertion:
    path: str
    line: int
    text: str
    """As it is shown, after the conditions under which it runs."""
    tokens: tuple[str, ...]
    """What it is compared by, which leaves out layout, comments and the style of quotes."""
    helper: str | None = None
    """The helper that it calls, if that is how it asserts."""
    in_loop: bool = False


@dataclass(frozen=True)
class _Place:
    """What stands between the start of a function and a node."""

    guards: tuple[tuple[str, SgNode], ...] = ()
    in_loop: bool = False

    def under(self, word: str, condition: SgNode) -> "_Place":
        return replace(self, guards=(*self.guards, (word, condition)))


_Visits = Iterator[tuple[SgNode, _Place]]


def reachable(file: SourceFile, function: Function, is_helper: Callable[[str], bool]) -> list[Assertion]:
    """List a function's assertions, without those that can never run or never fail."""
    return list(_Walk(file, is_helper).assertions(function))


def tokens(node: SgNode) -> tuple[str, ...]:
    found, waiting = [], [node]
    while waiting:
        kind = (each := waiting.pop()).kind()
        if kind in _STRINGS:
            unescaped = re.sub(r"""\\(?=["'])""", "", each.text())
            found.append(re.sub(r"""(?s)^[uU]?(\w*)(["'`])(.*)\2$""", r'"\1\3"', unescaped))
        elif kind.endswith("comment"):
            continue
        elif not each.is_leaf():
            waiting += reversed(each.children())
        elif each.text() not in ("(", ")", ",", ";", "\\\n"):
            found.append(each.text())
    return tuple(found)


class _Walk:
    def __init__(self, file: SourceFile, is_helper: Callable[[str], bool]) -> None:
        self._file, self._language, self._is_helper = file, file.language, is_helper

    def assertions(self, function: Function) -> Iterator[Assertion]:
        # Not recursive, since a long chain of operators nests deeper than Python's stack.
        waiting = [(each, _Place()) for each in reversed(function.node.named_children())]
        while waiting:
            node, place = waiting.pop()
            if self._is_apart(node):
                continue
            if found := self._assertion(node, place):
                yield from [] if _is_vacuous(node) else [found]
            else:
                waiting += reversed(list(self._inside(node, place)))

    def _is_apart(self, node: SgNode) -> bool:
        """Whether this is a function of its own, or a local one that nothing mentions."""
        if node.kind() not in (*self._language.functions, "call_expression"):
            return False
        if (span(node).start, span(node).stop) in self._file.starts:
            return True
        name, around = defined_name(node), (each.kind() for each in node.ancestors()[:2])
        return bool(
            name
            and self._file.words[name] == 1
            and not {"decorated_definition", "class_definition", "impl_item"} & {*around}
        )

    def _assertion(self, node: SgNode, place: _Place) -> Assertion | None:
        kind, helper = node.kind(), None
        if kind == "assert_statement":
            compared = ("assert", *tokens(statements(node)[0]))
        elif kind == "token_tree" and (call := _call_in_macro(node)):
            line = node.range().start.line + 1
            return Assertion(self._file.path, line, " ".join(f"{call}{node.text()}".split()), (call, *tokens(node)))
        elif kind not in CALLS and kind not in MEMBERS:
            return None
        elif re.fullmatch(self._language.fails, name := dotted(node)):
            compared = ("fail",)
        elif re.fullmatch(self._language.asserts, name) or (helper := self._helper(node, name)):
            compared = tokens(node)
        else:
            return None
        guards = [token for word, condition in place.guards for token in (word, *tokens(condition))]
        text = "".join(f"{word} {condition.text()}: " for word, condition in place.guards) + node.text()
        for statement in _watched(node):
            text, compared = f"with {text}: {statement.text()}", (*compared, *tokens(statement))
        line = node.range().start.line + 1
        return Assertion(self._file.path, line, " ".join(text.split()), (*guards, *compared), helper, place.in_loop)

    def _helper(self, node: SgNode, name: str) -> str | None:
        """Return the helper that a call is to, if it is called only for its assertions."""
        parent = next((each for each in node.ancestors()[:2] if "await" not in each.kind()), node)
        called = re.fullmatch(r"(?:(?:self|cls|this|s|suite)\.)?(\w+)\(\)", name)
        if parent.kind() not in ("expression_statement", "block", "arrow_function", "return_statement"):
            return None
        if called and self._is_helper(called[1]):
            return called[1]
        return name if _HELPER.fullmatch(name) and parent.kind() != "arrow_function" and arguments(node) else None

    def _inside(self, node: SgNode, place: _Place) -> _Visits:
        """Yield the parts of a node that can run, and whose failure would fail the test."""
        kind, parts = node.kind(), node.named_children()
        if kind in _BLOCKS:
            yield from self._in_order(parts, place)
        elif kind in _IFS and (condition := node.field("condition")):
            truth, then = _truth(condition), node.field("consequence")
            if then and truth is not False:
                yield then, place if truth else place.under("if", condition)
            if truth is not True:
                otherwise = place if truth is False else place.under("unless", condition)
                yield from ((each, otherwise) for each in node.field_children("alternative"))
        elif kind in _LOOPS:
            condition, rows = node.field("condition"), node.field("right") or node.field("value")
            if not (condition and _truth(condition) is False) and not (rows and _EMPTY.fullmatch(_spelled(rows))):
                yield from ((each, replace(place, in_loop=True)) for each in parts)
        elif kind in ("boolean_operator", "binary_expression") and _short_circuits(node):
            yield parts[0], place
        elif kind == "expression_statement" and parts and parts[0].kind() in _CLOSURES:
            return
        elif kind in ("try_statement", "with_statement") and any(map(_swallows, parts)):
            yield from ((each, place) for each in parts if each.kind() not in _BLOCKS)
        else:
            repeats = kind == "call_expression" and dotted(node).endswith(".forEach()")
            yield from ((each, replace(place, in_loop=True) if repeats else place) for each in parts)

    def _in_order(self, block: list[SgNode], place: _Place) -> _Visits:
        for statement in block:
            yield statement, place
            if self._leaves(statement):
                return
            branch = _unwrapped(statement)
            condition, then = branch.field("condition"), branch.field("consequence")
            if branch.kind() in _IFS and condition and then and self._leaves(then):
                if _truth(condition):
                    return
                # A way out that neither fails nor skips lets the test pass without what follows.
                if _truth(condition) is None and _spelled(then).strip("{} ") in ("return", "continue", "break"):
                    place = place.under("unless", condition)

    def _leaves(self, statement: SgNode) -> bool:
        node = _unwrapped(statement)
        if node.kind() in _BLOCKS:
            return any(map(self._leaves, statements(node)))
        return bool(_EXIT.fullmatch(node.kind()) or re.fullmatch(self._language.leaves, dotted(node)))


def _unwrapped(statement: SgNode) -> SgNode:
    return statements(statement)[0] if statement.kind() == "expression_statement" else statement


def _spelled(node: SgNode) -> str:
    return " ".join(tokens(node))


def _truth(condition: SgNode) -> bool | None:
    """Return the value of a condition that is a constant."""
    text = _spelled(condition)
    return True if _TRUE.fullmatch(text) else False if _FALSE.fullmatch(text) else None


def _short_circuits(node: SgNode) -> bool:
    """Whether the right operand never runs, as in `false && …`."""
    left, operator = node.field("left"), node.field("operator")
    if not (left and operator and operator.text() in ("and", "&&", "or", "||")):
        return False
    # The length is checked first, or a long chain would take quadratic time.
    return len(left.text()) < 20 and _truth(left) is (operator.text() in ("or", "||"))


def _swallows(clause: SgNode) -> bool:
    """Whether a part of a `try` or a `with` catches a failed assertion, and lets the test go on."""
    if clause.kind() == "finally_clause":
        return any(each.kind() == "return_statement" for block in statements(clause) for each in statements(block))
    if clause.kind() not in ("except_clause", "catch_clause", "with_clause"):
        return False
    # Keeping the error in a variable counts as a report, since the test can assert on it later.
    words = (token for token in tokens(clause) if not token.startswith('"'))
    reports = any(
        re.fullmatch(r"raise|throw|(assert|expect|fail)\w*|done|reject|t|=|append|push", each) for each in words
    )
    return bool(_CATCHES_ASSERTIONS.match(clause.text())) and not reports


def _is_vacuous(node: SgNode) -> bool:
    """Whether an assertion cannot fail, as `assert True` and `expect(1).toBe(1)` cannot."""
    if node.kind() != "assert_statement":
        return bool(_VACUOUS.fullmatch("".join(node.text().split())))
    claim = statements(node)[0]
    return bool(_truth(claim) or claim.kind() in ("tuple", "string") or re.fullmatch(r"(\d+) == \1", claim.text()))


def _call_in_macro(given: SgNode) -> str | None:
    """Return the asserting macro that takes these arguments. Inside a Rust macro there are only tokens, not calls."""
    bang = given.prev()
    name = bang.prev() if bang and bang.text() == "!" else None
    return f"{name.text()}!" if name and "assert" in name.text() else None


def _watched(call: SgNode) -> list[SgNode]:
    """Return the statement that `with raises(…):` is about, which is the last in its block."""
    around = takewhile(lambda each: each.kind().startswith(("with_", "as_pattern")), call.ancestors())
    return [statements(body)[-1] for each in around if (body := each.field("body")) and statements(body)]
