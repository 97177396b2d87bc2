import shutil

import pytest

from scarsd.contracts.base import SetupError
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.runs.unfetched import refuse_unfetched_changes, unfetched_as_not_run
from tests.support.programs import need
from tests.support.repos import Repo
from tests.support.shells import open_shell, output

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"


@pytest.fixture
def repo(tmp_path):
    need("git-lfs")
    repo = Repo(tmp_path / "project", {"data/.gitattributes": "*.bin filter=lfs -text\n", "sample.bin": POINTER})
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.base = repo.commit({"data/a b.bin": b"\0old"})
    assert repo.git("show", "HEAD:data/a b.bin").startswith("version ")
    return repo


def test_each_commit_gets_its_own_content_in_a_reused_checkout(repo):
    later = repo.commit({"data/a b.bin": b"\0new"})
    for commit, content in ((repo.base, b"\0old"), (later, b"\0new"), (later, b"\0new"), (repo.base, b"\0old")):
        with lease(repo.repository, commit) as checkout:
            assert (checkout.folder / "data/a b.bin").read_bytes() == content
            assert (checkout.folder / "sample.bin").read_text() == POINTER
            assert checkout.snapshot() == repo.repository.tree_of(commit)


def test_an_edit_is_kept_and_does_not_reach_the_users_copy(repo):
    with lease(repo.repository, repo.base) as checkout:
        (checkout.folder / "data/a b.bin").write_bytes(b"\0odd")
        assert repo.repository.read(checkout.snapshot(), "data/a b.bin") == b"\0odd"
    with open_shell(repo) as shell:
        assert output(shell, "git status --short; tail -c 3 data/*.bin") == "old"


def test_content_that_was_not_fetched_stays_a_pointer_and_is_named_unless_it_is_documentation(repo):
    later = repo.commit({"docs/.gitattributes": "*.png filter=lfs -text\n", "docs/shot.png": b"\0png"})
    shutil.rmtree(repo.root / ".git/lfs/objects")

    refuse_unfetched_changes(repo.repository, repo.base, later)

    with lease(repo.repository, later) as checkout:
        assert (checkout.folder / "data/a b.bin").read_text().startswith("version ")
        assert checkout.snapshot() == repo.repository.tree_of(later)
    (note,) = unfetched_as_not_run(repo.repository, later)
    assert note.what.endswith("of data/a b.bin")


def test_a_change_to_a_file_whose_old_content_was_not_fetched_is_refused(repo):
    shutil.rmtree(repo.root / ".git/lfs/objects")
    later = repo.commit({"data/a b.bin": b"\0new"})
    with pytest.raises(SetupError, match=rf"data/a b\.bin.*git lfs fetch origin {repo.base}$"):
        refuse_unfetched_changes(repo.repository, repo.base, later)
