import pytest

from scarsd.workspace.sandbox.ignored_files import default_share
from tests.support.repos import Repo


def lent(repo, commit=None, has_setup=False):
    return set(default_share(repo.repository, commit or repo.base, has_setup=has_setup))


def test_generated_version_files_are_lent_and_other_generated_code_is_not(tmp_path):
    generated = ["src/shop/_version.py", "src/shop/_meta.py", "src/shop/conversion.py", "build/lib/_version.py"]
    pyproject = "[tool.hatch.build.hooks.vcs]\nversion-file = 'src/shop/_meta.py'\n"
    ignore = "_version.py\n_meta.py\nconversion.py\nbuild/\n"
    repo = Repo(tmp_path, {".gitignore": ignore, "pyproject.toml": pyproject, "src/shop/__init__.py": ""})
    repo.write(dict.fromkeys(generated, ""))
    assert lent(repo) == {"src/shop/_version.py", "src/shop/_meta.py"}
    assert lent(repo, has_setup=True) == set()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_worktreeinclude_lends_ignored_paths_that_are_neither_secrets_nor_builds(tmp_path, encoding):
    safe = ["app/local.py", "corpus/a.txt", "cache/deep/wanted.json"]
    withheld = [".env", "app/Secrets.json", "dist/app.js", "app/_fast.so", "certs/server.key", "cache/other.txt"]
    patterns = "app/*\r\n# Data\r\ncorpus/\r\nwanted.json\r\n.env\r\ndist\r\ncerts/\r\n".encode(encoding)
    ignore = "local.py\ncorpus/\ncache/\n.env\nSecrets.json\ndist/\n*.so\ncerts/\n"
    repo = Repo(tmp_path, {".gitignore": ignore, ".worktreeinclude": patterns, "app/main.py": ""})
    repo.write(dict.fromkeys([*safe, *withheld, "app/not_ignored.py"], ""))
    assert lent(repo) == {"app/local.py", "corpus", "cache/deep/wanted.json"}


def test_an_untracked_worktreeinclude_counts_and_one_that_a_branch_adds_does_not(tmp_path):
    repo = Repo(tmp_path, {".gitignore": "notes.txt\n"})
    repo.write({"notes.txt": "", ".worktreeinclude": "notes.txt\n"})
    assert lent(repo) == {"notes.txt"}
    repo.commit({".worktreeinclude": "notes.txt\n"})
    assert lent(repo) == set()
