"""Reads values from a requirement, a command line or a stage's JSON. How a value is written decides its type."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal

from scarsd.gate.evidence import Value

_MAX_TEXT_LENGTH = 200
_INTEGER = re.compile(r"-?\d{1,100}")
_DECIMAL = re.compile(r"-?\d{1,100}(?:\.\d{1,100})?(?:[eE][-+]?\d{1,4})?")


class _Number(str):
    """A number as its JSON spelled it. A float would turn 89.99999999999999999 into 90."""

    __slots__ = ()


def value_of(literal: str) -> Value | None:
    """Parse a JSON scalar, or return None if the gate cannot compare it."""
    if _INTEGER.fullmatch(literal):
        return int(literal)
    if _DECIMAL.fullmatch(literal):
        return Decimal(literal)
    if literal.startswith('"') and len(literal) <= _MAX_TEXT_LENGTH:
        try:
            return str(json.loads(literal))
        except ValueError:
            return None
    return {"true": True, "false": False}.get(literal)


def read_literals(report: bytes, paths: Iterable[str]) -> dict[str, str] | None:
    """Return the literal at each dotted path that has a value, or None if the report is not JSON."""
    try:
        document = json.loads(report, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    except (ValueError, RecursionError):
        return None
    found = {path: _at(document, path) for path in paths}
    literals = {path: _literal(each) for path, each in found.items() if isinstance(each, str | bool)}
    return {path: literal for path, literal in literals.items() if value_of(literal) is not None}


def _literal(scalar: str | bool) -> str:
    return str(scalar) if isinstance(scalar, _Number) else json.dumps(scalar)


def _at(node: object, path: str) -> object:
    if not path:
        return node
    if isinstance(node, list):
        node = {"length": _Number(len(node)), **{str(index): each for index, each in enumerate(node)}}
    if not isinstance(node, dict):
        return None
    # A key may have dots of its own, as a file's name does.
    parts = path.split(".")
    for taken in range(len(parts), 0, -1):
        if (key := ".".join(parts[:taken])) in node:
            return _at(node[key], ".".join(parts[taken:]))
    return None
