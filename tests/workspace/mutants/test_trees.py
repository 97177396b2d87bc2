"""Finding mutants in commits, and making their trees."""

import pytest

from scarsd.workspace.mutants import apply, find_mutants
from scarsd.workspace.mutants.files import is_worth_mutating
from tests.support.repos import Repo

CODE = b"def f(a):\r\n    b = a > 1\r\n    c = a < 20\r\n"


def test_mutants_keep_every_other_byte_and_skip_what_the_base_calls_generated(tmp_path):
    repo = Repo(tmp_path, {".gitattributes": "made/** linguist-generated\nkept/** linguist-generated=false\n"})
    files = {"latin.py": b"# caf\xe9\n" + CODE, "kept/marked.py": "\ufeff# é\n".encode() + CODE, "made/a.py": CODE}
    git = repo.repository
    commit = git.candidate(git.with_files(repo.base, files), repo.base)
    found = find_mutants(git, repo.base, commit, files)
    tree = apply(git, commit, found.mutants)
    for path in ("latin.py", "kept/marked.py"):
        assert git.read(tree, path) == files[path].replace(b">", b">=").replace(b"<", b"<=")
    assert git.read(tree, "made/a.py") == CODE
    assert not git.is_dirty()


@pytest.mark.parametrize(
    "path",
    ["README.md", "docs/conf.py", "uv.lock", "pyproject.toml", "vite.config.ts", "a/b.d.ts", "vendor/a.go", ".ci/a.sh"],
)
def test_only_the_products_own_code_is_mutated(path):
    assert not is_worth_mutating(path)
    assert all(map(is_worth_mutating, ("a.py", "src/config.ts", "lib/a.rb", "shop/rates.json", "templates/a.html")))
