"""Mutants by syntax: the small mistakes that someone could have made on a line."""

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import NamedTuple

from ast_grep_py import SgNode

from scarsd.contracts.mutants import Mutant
from scarsd.workspace.mutants.languages import PLATFORM, Language
from scarsd.workspace.mutants.source import Source, function_of, words
from scarsd.workspace.syntax import span


class Kind(IntEnum):
    """The kinds of mutant. A survivor of an earlier kind tells a reader more."""

    HUNK = 0
    BOUNDARY = 1
    CONDITION = 2
    STATEMENT = 3
    OPERATOR = 4
    RESULT = 5
    GUARD = 6
    """An operand before the last `and`. Often it only repeats what is known by then."""


class _Edit(NamedTuple):
    kind: Kind
    node: SgNode
    replacement: str
    code: str
    how: str = ""


_BINARY = ("binary_expression", "binary_operator", "boolean_operator", "comparison_operator")
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {"+": "-", "-": "+", "*": "+", "/": "*", "//": "*"}
_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "in": "not in", "is": "is not"}
# What each operand must be for the other alone to decide.
_NEUTRAL = {"and": "true", "&&": "true", "or": "false", "||": "false"}
# A computed value rarely lands on such a boundary, so a test rarely can.
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*|.*\de-\d+")
# An operand that binds a name, or that is there so that the next one cannot fail. Often only a type checker needs it.
_GUARD = re.compile(r":=|^(?:isinstance|hasattr|typeof)\b| instanceof |(?: is not None| !==? (?:null|undefined|nil))$")
_NAME = re.compile(r"[\w.]+")
# No test can see these: code gives the same results without a cache, and the tests run on one platform.
_UNSEEN = re.compile(f"(?i:cache|memo(?!ry))|^{PLATFORM}")


def edits(source: Source, language: Language, rows: Collection[int]) -> Iterator[tuple[Kind, Mutant]]:
    """Yield the mutants of the code on these rows."""
    for node in source.nodes:
        for edit in _edits_of(node, source, language):
            where = edit.node.range()
            changed = [row for row in range(where.start.line, where.end.line + 1) if row in rows]
            if changed and words(source.code(span(edit.node))) and not _UNSEEN.search(edit.code):
                yield edit.kind, source.mutant(changed[0], span(edit.node), edit.replacement, edit.code, edit.how)


def _edits_of(node: SgNode, source: Source, language: Language) -> Iterator[_Edit]:
    kind = node.kind()
    if kind in language.branches:
        yield from _forced(node, source, language)
    elif kind in _BINARY and len(node.children()) == 3 and not _only_guards_noise(node, source, language):
        yield from _other_operator(node, language)
    elif kind in language.statements and _is_removable(node, source):
        yield _Edit(Kind.STATEMENT, node, language.no_statement, node.text().removesuffix(";"), "removed")
    elif kind in ("return_statement", "return_expression"):
        yield from _other_result(node.named_children(), "return ", language)
    elif kind == "function_item" and (body := node.field("body")):
        yield from _other_result(body.named_children()[-1:], "", language)


def _condition(branch: SgNode) -> SgNode:
    parts = [child for child in branch.named_children() if not child.kind().endswith("comment")]
    return _unwrapped(branch.field("condition") or parts[1 if branch.kind() == "conditional_expression" else 0])


def _unwrapped(node: SgNode) -> SgNode:
    while node.kind() == "parenthesized_expression" and len(node.named_children()) == 1:
        node = node.named_children()[0]
    return node


def _forced(branch: SgNode, source: Source, language: Language) -> Iterator[_Edit]:
    condition = _condition(branch)
    binds_name = ":=" in condition.text() or condition.kind().startswith("let_")
    if binds_name or _only_guards_noise(condition, source, language):
        return
    # Of `a and b`, each operand is forced to true. That leaves only "always false" to try on the whole.
    skipped = _NEUTRAL.get(condition.children()[1].text()) if _is_logical(condition) else None
    # `if items: use(items)` mostly just saves work.
    if branch.kind() == "if_statement" and not branch.field("alternative") and _NAME.fullmatch(condition.text()):
        skipped = "true" if branch.text().count(condition.text()) > 1 else None
    for value in ("false", "true"):
        if value != skipped and condition.text() != language.forced[value]:
            yield _always(value, condition, language)


def _always(value: str, node: SgNode, language: Language, kind: Kind = Kind.CONDITION) -> _Edit:
    replacement = language.forced[value].format(node.text())
    replacement = f"({replacement})" if " " in replacement else replacement
    return _Edit(kind, node, replacement, node.text(), f"always {value}")


def _is_logical(node: SgNode) -> bool:
    return node.kind() in _BINARY and len(node.children()) == 3 and node.children()[1].text() in _NEUTRAL


def _branch_of(node: SgNode, language: Language) -> SgNode | None:
    """Return the branch in whose condition a node is."""
    branch = next((each for each in node.ancestors() if each.kind() in language.branches), None)
    if branch is None:
        return None
    outer, inner = span(_condition(branch)), span(node)
    return branch if outer.start <= inner.start and inner.stop <= outer.stop else None


def _only_guards_noise(node: SgNode, source: Source, language: Language) -> bool:
    branch = _branch_of(node, language)
    if branch is None or (body := branch.field("consequence")) is None:
        return False
    return not set(words(source.code(slice(span(body).start, span(branch).stop)))) - {"{", "}", "else"}


def _other_operator(node: SgNode, language: Language) -> Iterator[_Edit]:
    left, operator, right = node.children()
    sign, branch = operator.text(), _branch_of(node, language)

    def swapped(kind: Kind, other: str) -> _Edit:
        code = f"{left.text()} {other} {right.text()}"
        return _Edit(kind, node, code, code)

    if sign in _BOUNDARIES:
        if not _FRACTION.fullmatch(right.text()) and not (branch and _is_clamp(branch, left.text(), right.text())):
            yield swapped(Kind.BOUNDARY, _BOUNDARIES[sign])
    elif sign in _NEUTRAL and branch:
        for operand in (left, right):
            if not _is_logical(_unwrapped(operand)) and not _GUARD.search(operand.text()):
                is_guard = _NEUTRAL[sign] == "true" and span(operand).stop < span(_condition(branch)).stop
                yield _always(_NEUTRAL[sign], operand, language, Kind.GUARD if is_guard else Kind.CONDITION)
    elif sign in _NEUTRAL:
        # The third or a later fallback of a chain, such as a sort's last tie-break, rarely decides anything.
        if not _is_logical(left):
            yield _Edit(Kind.CONDITION, node, left.text(), f"{sign} {right.text()}", "removed")
    elif sign in _OPPOSITES and not branch:
        yield swapped(Kind.OPERATOR, _OPPOSITES[sign])
    elif sign in _OPERATORS and not branch and not re.search("[\"'`]", node.text()):
        yield swapped(Kind.OPERATOR, _OPERATORS[sign])


def _is_clamp(branch: SgNode, left: str, right: str) -> bool:
    """Return whether a branch picks the larger or the smaller of two values. When they are equal, either will do."""
    body = branch.field("consequence") or branch.named_children()[0]
    taken = [word for word in words(body.text()) if word not in ("{", "}", "return")]
    forms = (left, right, f"-{left}", f"{left} = {right}", f"{right} = {left}", f"{left} = -{left}")
    # `if cents > 0: return 0` is no clamp, unless `cents` is what the other path gives.
    other = branch.field("alternative") or branch.next() or branch
    is_choice = "=" in taken or branch.kind().endswith("expression") or {*words(other.text())} & {left, right}
    return bool(is_choice) and any(taken == list(words(form)) for form in forms)


def _is_removable(statement: SgNode, source: Source) -> bool:
    """Leave out a definition, without which nothing runs, and a statement that holds others."""
    text = statement.text()
    function = function_of(statement)
    if function is None or statement.find(any=[{"kind": kind} for kind in _blocks(source)]):
        return False
    if source.path.endswith(".py") and (assigned := re.match(r"(\w+)[\w, ]*(?::[^=]*)?=(?!=)", text)):
        return assigned[1] in words(source.text[span(function).start : span(statement).start])
    parent = statement.parent()
    return parent is not None and parent.kind() != "for_clause" and parent.field("condition") != statement


def _blocks(source: Source) -> list[str]:
    return ["block"] if source.path.endswith((".py", ".go", ".rs")) else ["statement_block"]


def _other_result(returned: list[SgNode], keyword: str, language: Language) -> Iterator[_Edit]:
    # Forcing the condition of `a if b else c` both ways already tries a wrong result.
    if len(returned) != 1 or returned[0].kind() in language.branches:
        return
    value = returned[0].text()
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,15})(?:\.0)?", value):
        wrong: str | None = str(int(value.removesuffix(".0")) + 1) + (".0" if "." in value else "")
    else:
        is_plain = "\n" not in value and value not in ("None", "null", "undefined", "NotImplemented")
        wrong = language.results.get(value, language.no_result if is_plain else None)
    if wrong:
        yield _Edit(Kind.RESULT, returned[0], wrong, keyword + wrong)
