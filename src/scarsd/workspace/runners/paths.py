"""Finding the file that a report means, when it gives a path from some package's folder."""

import posixpath
from collections import defaultdict
from collections.abc import Collection


class PathFinder:
    def __init__(self, files: Collection[str]) -> None:
        self._by_basename: dict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_basename[path.rpartition("/")[2]].append(path)

    def find(self, clue: str, near: str = "") -> str | None:
        """Of the files whose path ends in `clue`, the one whose package has most in common with `near`."""
        if "." not in clue:
            return None
        ending = f"/{posixpath.normpath(clue)}"
        namesakes = self._by_basename.get(ending.rpartition("/")[2], ())
        hints = set(near.split("/")) - {""}

        def distance(path: str) -> tuple[int, int, str]:
            package = f"/{path}".removesuffix(ending).split("/")
            return -len(hints.intersection(package)), len(path), path

        return min((path for path in namesakes if f"/{path}".endswith(ending)), key=distance, default=None)
