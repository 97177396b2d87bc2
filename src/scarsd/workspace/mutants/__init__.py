"""Wrong versions of a change. This module reads and writes git objects; the others are pure."""

from collections.abc import Collection, Sequence

from scarsd.contracts.mutants import Mutant
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.mutants.choice import Found, mutants_of
from scarsd.workspace.mutants.files import generated_patterns, is_worth_mutating

__all__ = ["Found", "apply", "find_mutants"]


def find_mutants(repo: Repository, base: str, commit: str, code_files: Collection[str], *, undo: bool = True) -> Found:
    """Return the mutants of the lines that changed in these files, in the order in which to try them.

    Without `undo`, none is a hunk undone.
    """
    paths = [path for path in code_files if is_worth_mutating(path)]
    if not paths:
        return Found([], {})
    # Attributes come from the base, so that a change cannot excuse itself.
    old, new = repo.read_many(base, [*paths, ".gitattributes"]), repo.read_many(commit, paths)
    is_generated = matcher(generated_patterns(_text(old.get(".gitattributes", b""))))
    return mutants_of(
        {path: (_text(old.get(path, b"")), _text(new.get(path, b""))) for path in paths if not is_generated(path)},
        undo=undo,
    )


def apply(repo: Repository, commit: str, mutants: Sequence[Mutant]) -> str:
    """Return the tree of `commit` with these mutants, of which no two overlap."""
    files = repo.read_many(commit, sorted({mutant.path for mutant in mutants}))
    for mutant in sorted(mutants, key=lambda mutant: mutant.start, reverse=True):
        content = files[mutant.path]
        files[mutant.path] = content[: mutant.start] + mutant.replacement.encode() + content[mutant.end :]
    return repo.with_files(commit, files)


def _text(content: bytes) -> str:
    # Not `decode`, which loses bytes: an edit's place in this text must give its place in the file.
    return content.decode(errors="surrogateescape")
