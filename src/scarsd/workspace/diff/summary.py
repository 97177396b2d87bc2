"""What a candidate changes, read from git alone."""

import io
import re
from collections.abc import Sequence

from scarsd.contracts.decoding import decode
from scarsd.contracts.settings import Tests
from scarsd.contracts.suite import DiffSummary
from scarsd.workspace.diff.checks import HOOK_SUFFIXES, Checks
from scarsd.workspace.diff.embedded import embedded_tests
from scarsd.workspace.diff.split import is_test_file
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import runner_named
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.manifests import dependencies, is_manifest

_DOCUMENTATION = re.compile(
    r"(?i:\.(?:md|markdown|rst|adoc)$|^docs?/.*\.(?:txt|mdx|html|css|pdf)$)"
    r"|(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(?:ORS|ING)|CHANGE(?:S|LOG)|HISTORY|NEWS|TODO)"
    r"(?:-[A-Za-z0-9]+)?(?:\.txt)?$|(?:^|/)(?:changelog\.d|newsfragments)/[^/]*(?<!\.py)$"
)
# Pictures, and what only git, an editor or a forge reads. No test could fail for want of a change to one.
_INERT = re.compile(
    r"(?i:^(?:docs?/.*|[^/]*)\.(?:png|jpe?g|gif|svg|webp|ico)$)"
    r"|(?:^|/)(?:\.gitignore|\.editorconfig|\.mailmap|\.git-blame-ignore-revs|CODEOWNERS|CITATION\.cff)$"
    r"|^\.(?:github|vscode)/.*\.(?:ya?ml|json|png|svg)$|^(?:mkdocs|\.readthedocs|\.gitlab-ci)\.ya?ml$"
)


def summarize_diff(repo: Repository, base: str, commit: str, tests: Tests, commands: Sequence[str] = ()) -> DiffSummary:
    """Describe what `commit` changes since `base`. `commands` are those of the user's stages."""
    changes = repo.changes(base, commit)
    is_test, runner = is_test_file(tests), runner_named(tests.runner)
    checks = Checks(Project(repo, base, tests), Project(repo, commit, tests), commands)
    test_changes = [change for change in changes if is_test(change.path)]
    test_files = tuple(change.path for change in test_changes)
    code_files = tuple(change.path for change in changes if not is_test(change.path))

    manifests = [change.path for change in changes if is_manifest(change.path)]
    documented = [path for path in code_files if path.endswith((".py", ".rs")) or _holds_prose(path)]
    settings = [
        change.path for change in changes if checks.needs_text(change.path) or change.path.endswith(HOOK_SUFFIXES)
    ]
    paths = sorted({*manifests, *documented, *settings})
    old, new = _texts(repo, base, paths), _texts(repo, commit, paths)

    phrases = (checks.describe(change, old.get(change.path), new.get(change.path)) for change in changes)
    return DiffSummary(
        test_files=test_files,
        code_files=code_files,
        runnable=test_files if all(map(runner.holds_tests, test_files)) else None,
        has_code=any(
            is_manifest(path) or not (_DOCUMENTATION.search(path) or _INERT.search(path)) for path in code_files
        ),
        lines_changed=sum(change.added + change.removed for change in changes),
        checks_changed=tuple(filter(None, phrases)),
        shrunk_tests=tuple(change.path for change in test_changes if change.removed or change.status == "D"),
        changed_doctests=tuple(
            path for path in documented if embedded_tests(path, old.get(path)) != embedded_tests(path, new.get(path))
        ),
        new_dependencies=tuple(
            f"{name} ({path})"
            for path in manifests
            for name in sorted(dependencies(path, new.get(path, "")) - dependencies(path, old.get(path, "")))
        ),
    )


def _holds_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt")) and bool(_DOCUMENTATION.search(path))


def _texts(repo: Repository, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """Read those of the files that the commit has, through one git process however many they are."""
    batch = [path for path in paths if "\n" not in path]
    request = "".join(f"{commit}:{path}\n" for path in batch).encode(errors="surrogateescape")
    reply = io.BytesIO(repo.git("cat-file", "--batch", input=request) if batch else b"")
    contents = {path: repo.read(commit, path) for path in paths if "\n" in path}
    for path in batch:
        if header := re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", reply.readline()):
            content = reply.read(int(header[2]) + 1)[:-1]
            contents[path] = content if header[1] == b"blob" else None
    return {path: decode(content).text for path, content in contents.items() if content is not None}
