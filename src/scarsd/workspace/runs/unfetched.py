"""Git LFS files that the user has not fetched. Tests get their pointers, as they do in the user's own checkout."""

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import NotRun
from scarsd.contracts.text import listed, storable
from scarsd.workspace.diff.chores import is_housekeeping
from scarsd.workspace.git.lfs import lfs_objects
from scarsd.workspace.git.repository import Repository


def _unfetched(repo: Repository, commit: str) -> dict[str, str]:
    """Map each file whose content is missing to its digest. Documentation and its pictures are left out."""
    files = repo.files(commit)
    attributes = (repo.read(commit, path) or b"" for path in files if path.endswith(".gitattributes"))
    objects = lfs_objects(repo.common, commit) if any(b"filter=lfs" in each for each in attributes) else {}
    missing = {path: content.name for path, content in objects.items() if not content.is_file()}
    if ".gitmodules" in files:
        for folder, (clone, pin) in repo.submodules(commit).items():
            missing |= {f"{folder}/{path}": digest for path, digest in _unfetched(clone, pin).items()}
    return {path: digest for path, digest in missing.items() if not is_housekeeping(path)}


def unfetched_as_not_run(repo: Repository, commit: str) -> list[NotRun]:
    if not (paths := sorted(map(storable, _unfetched(repo, commit)))):
        return []
    return [NotRun(what=f"any test with the content of {listed(paths)}", why="you have not fetched it from Git LFS")]


def refuse_unfetched_changes(repo: Repository, base: str, tip: str) -> None:
    """Refuse a change to such a file. A test that fails only on a pointer would look like a witness or a regression."""
    missing = {commit: _unfetched(repo, commit).items() for commit in (base, tip)}
    if changed := missing[base] ^ missing[tip]:
        commits = " ".join(commit for commit, files in missing.items() if files & changed)
        raise SetupError(
            f"The change touches {listed(sorted({storable(path) for path, _ in changed}))}, and your clone lacks the "
            f"Git LFS content, so tests would read only a pointer. Fetch it: git lfs fetch origin {commits}"
        )
