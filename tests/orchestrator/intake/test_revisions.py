import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import ignore
from scarsd.orchestrator.intake.revisions import find_revisions
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "project")
    repo.commit({"first": ""})
    repo.commit({"second": ""})
    return repo


def changed(repo, name=None, base=None):
    git = repo.repository
    found = find_revisions(git, name, base, ignore)
    return [change.path for change in git.changes(git.merge_base(found.base, found.commit), found.commit)]


def test_bare_on_a_branch_takes_its_commits_with_the_edits(repo):
    repo.git("switch", "-qc", "mine")
    repo.commit({"committed": ""})
    repo.write({"new": ""})
    assert changed(repo) == ["committed", "new"]
    assert changed(repo, base="HEAD") == ["new"]
    assert changed(repo, "mine") == ["committed"]


def test_bare_on_the_default_branch_is_against_its_upstream_or_else_head(repo):
    repo.write({"new": ""})
    assert changed(repo) == ["new"]
    repo.git("remote", "add", "origin", str(repo.root))
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD~1")
    repo.git("branch", "-u", "origin/main")
    assert changed(repo) == ["new", "second"]


def test_the_only_branch_is_the_default_whatever_its_name(repo):
    repo.git("branch", "-m", "trunk")
    repo.write({"new": ""})
    assert changed(repo) == ["new"]
    repo.git("switch", "-qc", "mine")
    with pytest.raises(SetupError, match="--base"):
        changed(repo)


def test_what_an_unfinished_merge_brings_is_not_part_of_the_change(repo):
    repo.git("switch", "-qc", "mine", "HEAD~1")
    repo.commit({"committed": ""})
    repo.git("merge", "--no-commit", "main")
    assert changed(repo) == ["committed"]


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("main~2..main", ["first", "second"]),
        ("main~2...main~1", ["first"]),
        ("main~1..", ["second"]),
        ("main..main~1", []),
        ("main~1", ["first"]),
        ("main", ["second"]),
        ("HEAD", ["second"]),
    ],
)
def test_a_range_or_a_commit_that_is_already_on_main(repo, name, paths):
    assert changed(repo, name) == paths


@pytest.mark.parametrize("name", ["mine", "HEAD"])
def test_a_branch_with_no_commits_is_not_credited_with_the_last_one_on_main(repo, name):
    repo.git("switch", "-qc", "mine")
    assert changed(repo, name) == []


@pytest.mark.parametrize(
    ("name", "base", "cause"),
    [
        (None, None, "nothing to check"),
        ("main~2", None, "no parent"),
        ("absent..main", None, "no branch or commit absent"),
        ("main~1..main", "main", "Leave out --base"),
    ],
)
def test_what_names_no_change_is_refused(repo, name, base, cause):
    with pytest.raises(SetupError, match=cause):
        changed(repo, name, base)
