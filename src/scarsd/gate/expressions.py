"""Parses and formats a team's requirements, such as `ANY(covered, scarsd.lines_changed <= 20)`."""

import re
from collections.abc import Callable
from typing import cast, get_args

from scarsd.gate.conditions import Comparator, Not, Predicate, Quorum, Requirement
from scarsd.gate.evidence import Policy, spelled
from scarsd.gate.values import value_of

# A stage's JSON can have any key. Under this prefix, none can pose as a waiver or a verdict.
TEAM = "team:"

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[<>=!]=?|[\w.+/@-]+|\S')
_KEY = re.compile(r"[A-Za-z][\w-]*(?:\.[\w+/@-]+)+")
_NAME = re.compile(r"[\w-]+")
_GROUPS = ("ALL", "ANY", "NOT", "QUORUM")
_MAX_DEPTH = 20


def parse(text: str, policy: Policy, named: Callable[[str], Requirement]) -> Requirement:
    """Parse a requirement, or raise ValueError. Each comparison gets `policy`, and `named` looks up a bare name."""
    parser = _Parser(_TOKEN.findall(text), policy, named)
    requirement = parser.requirement(depth=0)
    if parser.next_token:
        raise ValueError(f"{parser.next_token} is left over. Join requirements with ALL(a, b) or ANY(a, b)")
    return requirement


def spell(requirement: Requirement) -> str:
    """Format a requirement as a team would write it. A member that has a name is shown by that name."""
    if isinstance(requirement, Predicate):
        return f"{requirement.key.removeprefix(TEAM)} {requirement.comparator} {spelled(requirement.expected)}"
    inside = ", ".join(member.name or spell(member) for member in requirement.members)
    word = group_word(requirement)
    return f"{word[:-1]}, {inside})" if word.endswith(")") else f"{word}({inside})"


def group_word(group: Quorum | Not) -> str:
    if isinstance(group, Not):
        return "NOT"
    if group.needed == len(group.members):
        return "ALL"
    return "ANY" if group.needed == 1 else f"QUORUM({group.needed})"


class _Parser:
    def __init__(self, tokens: list[str], policy: Policy, named: Callable[[str], Requirement]) -> None:
        self._tokens, self._policy, self._named = tokens[::-1], policy, named

    @property
    def next_token(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def requirement(self, depth: int) -> Requirement:
        word = self._take("a requirement")
        if self.next_token == "(":
            return self._group(word, depth)
        if self.next_token.startswith(("<", ">", "=", "!")) or _KEY.fullmatch(word):
            return self._comparison(word)
        if not _NAME.fullmatch(word):
            raise ValueError(f"{word} stands where a requirement should")
        return self._named(word)

    def _comparison(self, key: str) -> Predicate:
        if not _KEY.fullmatch(key):
            raise ValueError(f"{key} is no key. Write its source, a dot and its path, as in coverage.percent")
        comparator = self._take(f"a comparison, as in {key} == true,")
        if comparator not in get_args(Comparator):
            raise ValueError(f"{key} is followed by {comparator}. Compare it with one of == != < <= > >=")
        literal = self._take("a value")
        if (expected := value_of(literal)) is None:
            raise ValueError(f'{literal} is no value. Write 0, 90.0, true, false or "text" in double quotes')
        return Predicate(TEAM + key, cast("Comparator", comparator), expected, self._policy)

    def _group(self, word: str, depth: int) -> Requirement:
        if word not in _GROUPS:
            raise ValueError(f"there is no {word}(). The groups are {', '.join(_GROUPS)}")
        if depth == _MAX_DEPTH:
            raise ValueError(f"groups are nested over {_MAX_DEPTH} deep. Flatten them")
        self._tokens.pop()
        needed = self._count() if word == "QUORUM" else 1
        members = []
        while self.next_token != ")":
            members.append(self.requirement(depth + 1))
            if self.next_token != ")" and (found := self._take("a closing bracket")) != ",":
                raise ValueError(f"{found} stands where a comma or a closing bracket should")
        self._tokens.pop()
        if word != "NOT":
            return Quorum(len(members) if word == "ALL" else needed, tuple(members))
        if len(members) != 1:
            raise ValueError("NOT takes one requirement")
        return Not(members[0])

    def _count(self) -> int:
        count = value_of(self._take("a number"))
        if type(count) is not int or self._take("a comma") != ",":
            raise ValueError("QUORUM begins with how many must hold, as in QUORUM(2, a, b, c)")
        return count

    def _take(self, wanted: str) -> str:
        if not self._tokens:
            raise ValueError(f"it ends where {wanted} should follow")
        return self._tokens.pop()
