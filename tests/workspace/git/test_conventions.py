import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Delivery
from scarsd.workspace.git.conventions import commit_as_user, require_creatable, sign_off
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"a": ""})


def test_a_branch_that_git_could_not_create_is_refused(repo):
    repo.git("branch", "fix/T-1/old")
    for name in ("a b/T-1", "-T-1", "T-1.lock", "a//T-1", "refs/heads/T-1", "x" * 251, "fix/T-1", "fix/T-1/old/a"):
        with pytest.raises(SetupError, match=r"cannot have a branch|in the way"):
            require_creatable(repo.repository, name)
    require_creatable(repo.repository, "fix/T-10")


def test_a_key_that_cannot_sign_leaves_the_commit_unsigned_and_says_why(repo):
    git = repo.repository
    repo.git("config", "gpg.program", "false")
    assert commit_as_user(git, git.tree_of(repo.base), [], "Fix").unsigned_because is None
    repo.git("config", "commit.gpgSign", "yes")
    commit, because = commit_as_user(git, git.tree_of(repo.base), [], "Fix")
    assert (git.subjects(commit, 5), "failed to sign" in because) == (["Fix"], True)


def test_the_sign_off_follows_git_unless_the_settings_say_and_needs_a_name(repo):
    git = repo.repository
    assert sign_off(git, Delivery()) == []
    repo.git("config", "format.signOff", "true")
    assert (len(sign_off(git, Delivery())), sign_off(git, Delivery(signoff=False))) == (1, [])
    repo.git("config", "user.email", "")
    with pytest.raises(SetupError, match="name and email"):
        sign_off(git, Delivery(signoff=True))


def test_the_sign_off_names_the_commit_s_author(repo):
    git = repo.repository
    repo.git("config", "author.email", "work@example.org")
    commit = git.commit(git.tree_of(repo.base), [], "Fix")
    assert sign_off(git, Delivery(signoff=True)) == [repo.git("log", "--format=Signed-off-by: %an <%ae>", commit)]
