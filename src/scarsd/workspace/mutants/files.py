"""Which files get mutants: those that hold the product's own, hand-written code."""

import re

from scarsd.contracts.text import storable
from scarsd.workspace.diff.chores import is_housekeeping, is_lock_or_translation
from scarsd.workspace.git.globs import bad_pattern
from scarsd.workspace.runners.manifests import is_manifest

_LARGEST = 1_000_000
_LEFT_ALONE = re.compile(
    r"""(?x)
    (?:^|/)(?:vendor|_vendor|third_party|node_modules|dist|_*generated_*|migrations
        |examples?|bench|benches|benchmarks?|fuzz|\.[^/]+)/
    | ^docs?/ | (?:^|/)\.[^/]+$
    # Settings of tools, and what builds the project.
    | ^[^/]+\.(?:toml|ini|cfg|ya?ml|json|txt|in)$ | \.config\.[cm]?[jt]s$
    | (?:^|/)(?:[Mm]akefile|[Jj]ustfile|Dockerfile[^/]*|CMakeLists\.txt|setup\.py|noxfile\.py|build\.rs|go\.mod
        |[jt]sconfig[^/]*\.json|_*version_*(?:\.\w+)?|VERSION)$
    # Types, looks, and the output of tools.
    | \.(?:pyi|d\.[cm]?ts|test-d\.ts|s?css|less|svg|map|min\.js|pb\.go|(?:gen|generated|bench|stories)\.\w+)$
    | _pb2(?:_grpc)?\.py$
    # Built for one platform only.
    | _(?:windows|darwin|\w+bsd|plan9|js|wasm)\.go$
    """
)
_GENERATED = re.compile(r"(?im)^\W+.*(?:@generated|\bdo not edit\b|\bauto-?generated\b|\bautomatically generated\b)")
_MARKED = re.compile(r"(?m)^(\S+)[ \t].*(?<!\S)linguist-(?:generated|vendored)(?:=true)?(?!\S)")


def is_worth_mutating(path: str) -> bool:
    is_other = is_housekeeping(path) or is_lock_or_translation(path) or is_manifest(path) or _LEFT_ALONE.search(path)
    return not is_other and storable(path) == path


def is_hand_written(old: str, new: str) -> bool:
    """Return False for a binary file, a huge or minified one, and one that says at its top that a tool made it.

    The old version's top is read if there is one, so that a change cannot excuse a file by adding such a line.
    """
    text = new or old
    is_minified = len(text) > min(500 * (text.count("\n") + 10), _LARGEST)
    return "\0" not in text and not is_minified and not _GENERATED.search((old or new)[:600])


def generated_patterns(attributes: str) -> list[str]:
    """Return the paths that a `.gitattributes` marks as generated or vendored."""
    return [pattern for pattern in _MARKED.findall(attributes) if not bad_pattern([pattern])]
