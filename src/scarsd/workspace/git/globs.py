"""Path patterns in the settings, which are written as in `.gitignore`."""

import re
from collections.abc import Callable, Iterable, Sequence

from scarsd.contracts.base import SetupError


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    from pathspec import PathSpec  # Slow to import, and most commands match nothing.

    try:
        # To git, a leading `./` would match no file at all.
        spec = PathSpec.from_lines("gitignore", [line[1:] if line.startswith("./") else line for line in patterns])
    except ValueError as error:
        raise SetupError(f"A path pattern in the settings is not valid: {error}. Write it as in .gitignore.") from None
    return spec.match_file


def under(folder: str, patterns: Iterable[str]) -> list[str]:
    """Rewrite patterns that start at a folder, so that they start at the top and match the same files."""
    if not folder:
        return list(patterns)
    prefix = re.sub(r"[\\*?\[]", r"\\\g<0>", folder.rstrip("/"))
    moved = []
    for pattern in patterns:
        negation, rest = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        # A pattern with no slash before its end matches at any depth.
        rest = rest.removeprefix("./").lstrip("/") if "/" in rest.rstrip("/") else f"**/{rest}"
        moved.append(f"{negation}/{prefix}/{rest}")
    return moved


def bad_pattern(patterns: Sequence[str]) -> str | None:
    """Return the first pattern that selects nothing: it is malformed, blank or a comment, or all are exclusions."""
    for pattern in patterns:
        try:
            matcher([pattern])
        except SetupError:
            return pattern
        if not pattern.strip() or pattern.startswith("#") or all(each.startswith("!") for each in patterns):
            return pattern
    return None
