"""Merging trees in the object store, with no checkout, and finding the markers that a conflict leaves."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from scarsd.contracts.text import storable
from scarsd.workspace.git.program import run_git, split_names
from scarsd.workspace.git.repository import GitError, Repository

_STYLE = ("-c", "merge.conflictStyle=diff3", "-c", "merge.renormalize=false", "-c", "merge.default=text")
_LABELLED = rb"(?:<{7,}|\|{7,}|>{7,})(?: [^\r\n]*)?"
# The clone's own info/attributes cannot be shut out, and may shorten the markers. Their labels still give them away.
_SHORTENED = rb"[<>]+ [0-9a-f]{40,64}(?::[^\r\n]*)?|\|+ [0-9a-f]{7,64}(?::[^\r\n]*)?"
_BAD_USAGE = 129


@dataclass(frozen=True)
class Merge:
    tree: str
    conflicts: dict[str, str]
    """What git says of each path that it could not merge. Not every such file has markers."""


def can_merge(repo: Repository) -> bool:
    """Whether this git has `merge-tree --write-tree`."""
    return [int(number) for number in re.findall(rb"\d+", repo.git("version"))[:2]] >= [2, 38]


def merge(repo: Repository, ancestor: str, theirs: str, ours: str) -> Merge:
    """Merge both sets of changes since `ancestor` into one tree. In a conflict, `theirs` comes first."""
    # Before 2.40, merge-tree cannot be told the ancestor. It finds the right one between two of its children.
    sides = [repo.candidate(repo.tree_of(side), ancestor) for side in (theirs, ours)]
    args = (*_STYLE, "merge-tree", "--write-tree", "--name-only", "-z", *sides)
    # Away from .gitattributes, which could name a merge driver to run on the host, or change the markers.
    done = run_git(repo.common / "objects", args, env=repo.without_attributes, accept=(0, 1, 128, _BAD_USAGE))
    if done.returncode == _BAD_USAGE or b"unknown rev --write-tree" in done.stderr:
        raise GitError("This git cannot merge without a checkout. Install git 2.38 or later.")
    if done.returncode > 1 or not done.stdout:
        raise GitError(f"git merge-tree failed: {done.stderr.decode(errors='replace').strip()}")
    tree, *fields = split_names(done.stdout)
    end = fields.index("") if "" in fields else len(fields)
    conflicts = dict.fromkeys(fields[:end], "")
    for paths, message in _messages(fields[end + 1 :]):
        words = message.replace(sides[0], "theirs").replace(sides[1], "ours")
        for path in conflicts.keys() & paths:
            conflicts[path] = f"{conflicts[path]} {storable(words)}".strip()
    if done.returncode and not conflicts:
        why = " ".join(message for _, message in _messages(fields[end + 1 :]))
        raise GitError(f"These changes conflict in no one file, so no job can resolve it. Merge them yourself. {why}")
    return Merge(tree, conflicts)


def _messages(fields: list[str]) -> Iterator[tuple[list[str], str]]:
    """Yield the conflicts among git's messages. Each message is a count, that many paths, a kind and a sentence."""
    while fields and fields[0].isdigit():
        count = int(fields[0])
        paths, (kind, message), fields = fields[1 : count + 1], fields[count + 1 : count + 3], fields[count + 3 :]
        if kind.startswith("CONFLICT"):
            yield paths, " ".join(message.split())


def marked(repo: Repository, commit: str, sides: Sequence[str], conflicted: Collection[str]) -> Iterator[str]:
    """Yield the files with a conflict marker that neither side had. Some files hold such lines on purpose."""
    changed = [{change.path for change in repo.changes(side, commit) if change.status != "D"} for side in sides]
    for path in sorted(set.intersection(*changed)):
        # A row of equals signs also underlines a heading, so it counts only where there was a conflict.
        pattern = _LABELLED + (rb"|={7}|" + _SHORTENED if storable(path) in conflicted else b"")
        found = _lines(repo.read(commit, path), pattern)
        if found and found - sum((_lines(repo.read(side, path), pattern) for side in sides), Counter()):
            yield path


def _lines(content: bytes | None, pattern: bytes) -> Counter[bytes]:
    return Counter(re.findall(rb"(?m)^[ \t]*(" + pattern + rb")[ \t]*\r?$", content or b""))
