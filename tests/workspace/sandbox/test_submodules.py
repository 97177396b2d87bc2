import pytest

from scarsd.contracts.base import SetupError
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.shell import Shell
from tests.support.programs import need
from tests.support.repos import Repo, environment
from tests.support.shells import open_shell, output


def add(repo, other, path):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", other.root, path)
    repo.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
    repo.base = repo.commit({})


@pytest.fixture
def repo(tmp_path):
    repo, library = Repo(tmp_path / "project"), Repo(tmp_path / "library", {"file": "library\n"})
    add(library, Repo(tmp_path / "inner", {"file": "inner\n"}), "inner")
    add(repo, library, "third party/library")
    return repo


def test_a_submodule_is_there_at_its_pin_and_edits_to_it_go_nowhere(repo, backend):
    need("bwrap")
    repo.write({"third party/library/file": "unsaved\n"})
    for _ in range(2):
        with lease(repo.repository, repo.base) as checkout:
            with Shell(repo.repository, checkout, environment(backend=backend)) as shell:
                shown = output(shell, "cd third*/library; cat file inner/file; { echo > file; touch new; } 2>&-")
                assert shown == "library\ninner"
            assert checkout.snapshot() == repo.repository.tree_of(repo.base)


def test_a_commit_that_moves_the_pin_gets_the_other_files(repo):
    repo.write({"third party/library/file": "later\n"})
    repo.git("-C", "third party/library", "-c", "user.name=T", "-c", "user.email=t@example.org", "commit", "-qam", "On")
    repo.git("add", "third party/library")
    for commit, text in ((repo.commit({}), "later"), (repo.base, "library")):
        with open_shell(repo, commit) as shell:
            assert output(shell, "cat third*/library/file") == text


def test_one_that_was_never_fetched_is_refused(repo, tmp_path):
    repo.repository.refuse_unsupported(repo.base)
    repo.git("clone", "-q", repo.root, tmp_path / "clone")
    with pytest.raises(SetupError, match=r"third party/library .* git submodule update --init"):
        Repository.discover(tmp_path / "clone").refuse_unsupported(repo.base)
