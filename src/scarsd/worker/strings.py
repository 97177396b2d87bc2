"""Applies a function to every string in a JSON value."""

from collections.abc import Callable
from typing import Any


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [map_strings(change, item) for item in value]
        case dict():
            return {change(key): map_strings(change, item) for key, item in value.items()}
    return value
