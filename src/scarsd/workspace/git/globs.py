"""Path patterns in the settings, which are written as in `.gitignore`."""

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
