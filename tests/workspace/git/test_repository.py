import os

import pytest

from scarsd.contracts.base import SetupError
from scarsd.workspace.git.repository import Change, Repository
from tests.support.repos import Repo

ODD_NAMES = ["a b.txt", "café.txt", ":(top)x", "*.py", "tab\tand\nline", os.fsdecode(b"caf\xe9")]


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"a.py": "one\n", "src/b.py": "two\n"})


def test_discovery_works_from_a_subfolder_and_a_linked_worktree(repo, tmp_path):
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    assert Repository.discover(repo.root / "src") == repo.repository
    assert Repository.discover(tmp_path / "linked") == Repository(tmp_path / "linked", repo.root / ".git")


def test_discovery_names_what_is_missing(repo, tmp_path, monkeypatch):
    repo.git("clone", "-q", "--bare", ".", tmp_path / "bare")
    with pytest.raises(SetupError, match="not in a git repository"):
        Repository.discover(tmp_path)
    with pytest.raises(SetupError, match="bare"):
        Repository.discover(tmp_path / "bare")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SetupError, match="Install git"):
        Repository.discover(repo.root)


def test_the_callers_git_variables_and_replace_refs_change_nothing(repo, monkeypatch):
    repo.git("replace", repo.base, repo.git("commit-tree", "-m", "Fake", f"{repo.base}:src"))
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    assert repo.repository.read(repo.base, "a.py") == b"one\n"


@pytest.mark.parametrize("rev", ["--all", "", "^HEAD", "missing", "HEAD:a.py", "a\0b", "HEAD..HEAD", "@{upstream}"])
def test_what_is_no_commit_resolves_to_none(repo, rev):
    assert repo.repository.resolve(rev) is None


@pytest.mark.parametrize("path", ["missing", "src", "../a.py", "", "a\0"])
def test_what_is_no_file_reads_as_none(repo, path):
    assert repo.repository.read(repo.base, path) is None


def test_ancestry(repo):
    git, later = repo.repository, repo.commit({"c": ""})
    orphan = git.commit(git.tree_of(later), [], "Unrelated")
    assert (git.merge_base(later, repo.base), git.merge_base(later, orphan)) == (repo.base, None)
    assert (git.is_ancestor(repo.base, later), git.is_ancestor(later, repo.base)) == (True, False)


def test_changes_count_lines_and_see_no_renames(repo):
    new = repo.commit({"a.py": None, "moved.py": "one\n", "src/b.py": "2\n3\n", "image": b"\0\1"})
    assert repo.repository.changes(repo.base, new) == [
        Change("a.py", "D", 0, 1),
        Change("image", "A", 0, 0),
        Change("moved.py", "A", 1, 0),
        Change("src/b.py", "M", 2, 1),
    ]


def test_any_file_name_is_taken_literally(repo):
    git = repo.repository
    tree = git.with_files(repo.base, dict.fromkeys(ODD_NAMES, b"odd\n"))
    assert {change.path for change in git.changes(repo.base, tree)} == set(ODD_NAMES)
    assert git.files(tree, "src") == ["src/b.py"]
    for name in ODD_NAMES:
        assert git.read(git.graft(repo.base, tree, [name]), name) == b"odd\n"
        assert git.diff(repo.base, tree, [name]).encode().count(b"+odd") == 1


def test_attributes_cannot_hide_text_from_a_diff(repo):
    new = repo.commit({".gitattributes": "* -diff\n", "src/.gitattributes": "* binary\n", "src/b.py": "hidden\n"})
    assert "+hidden" in repo.repository.diff(repo.base, new)
    assert Change("src/b.py", "M", 1, 1) in repo.repository.changes(repo.base, new)


def test_a_diff_stops_at_its_limit(repo):
    assert len(repo.repository.diff(repo.base, repo.commit({"big": "line\n" * 100_000}), limit=500)) == 500


def test_graft_takes_only_the_named_paths(repo):
    git, new = repo.repository, repo.commit({"a.py": None, "src/b.py": "changed\n", "src/c.py": ""})
    tree = git.graft(repo.base, new, ["a.py", "src/c.py", "nowhere"])
    assert (git.files(tree), git.read(tree, "src/b.py")) == (["src/b.py", "src/c.py"], b"two\n")
    assert git.graft(repo.base, new, []) == git.tree_of(repo.base)
    assert git.graft(repo.base, new, ["a.py", "src/b.py", "src/c.py"]) == git.tree_of(new)


def test_graft_lets_files_and_folders_replace_each_other(repo):
    git = repo.repository
    source = git.with_files(repo.base, {"a.py/inner": b"", "src": b""})
    assert git.files(git.graft(repo.base, source, ["a.py/inner"])) == ["a.py/inner", "src/b.py"]
    assert git.files(git.graft(repo.base, source, ["src"])) == ["a.py", "src"]


@pytest.mark.parametrize("path", ["../x", "/x", ".git/config", "a//b", ""])
def test_a_file_outside_the_tree_is_refused(repo, path):
    with pytest.raises(SetupError, match="plain path"):
        repo.repository.with_files(repo.base, {path: b""})


def test_a_candidate_does_not_depend_on_who_made_it(repo):
    git = repo.repository
    first = git.candidate(git.tree_of(repo.base), repo.base)
    repo.git("config", "user.name", "Another")
    assert git.candidate(git.tree_of(repo.base), repo.base) == first
    assert repo.git("log", "-1", "--format=%an %at %ct %P", first) == f"scarsd 946684800 946684800 {repo.base}"


def test_delivery_needs_no_identity_and_neither_signs_nor_runs_hooks(repo, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git = repo.repository
    assert repo.git("log", "-1", "--format=%ae", git.commit(git.tree_of(repo.base), [], "Mine")) == git.email()
    repo.git("config", "--remove-section", "user")
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", "false")
    repo.write({".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    (repo.root / ".git/hooks/reference-transaction").chmod(0o755)
    commit = git.commit(git.tree_of(repo.base), [repo.base], "Fix")
    git.keep("T-1/work", commit)
    assert git.swap_branch("scarsd/T-1", commit, None)
    assert repo.git("log", "-1", "--format=%an", "refs/scarsd/T-1/work") == "scarsd"


def test_a_branch_moves_only_from_where_it_was_expected(repo):
    git, new = repo.repository, repo.commit({"c": ""})
    assert git.swap_branch("scarsd/T-1", repo.base, None)
    assert not git.swap_branch("scarsd/T-1", new, None)
    assert not git.swap_branch("scarsd/T-1", new, new)
    assert git.swap_branch("scarsd/T-1", new, repo.base)


def test_a_branch_that_is_checked_out_or_clashes_is_refused(repo, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "scarsd", tmp_path / "linked")
    with pytest.raises(SetupError, match="checked out"):
        repo.repository.swap_branch("scarsd", repo.base, repo.base)
    with pytest.raises(SetupError, match="git branch -m scarsd"):
        repo.repository.swap_branch("scarsd/T-1", repo.base, None)


def test_dirt_is_seen_without_writing_the_index(repo):
    repo.commit({".gitignore": "build/\n"})
    repo.write({"build/out": ""})
    os.utime(repo.root / "a.py", (1, 1))
    index = (repo.root / ".git/index").read_bytes()
    assert not repo.repository.is_dirty()
    assert (repo.root / ".git/index").read_bytes() == index
    assert [repo.repository.is_ignored(path) for path in ("build", "a.py", ":(x)")] == [True, False, False]
    repo.write({"a.py": "edited"})
    assert repo.repository.is_dirty()


def test_git_crypt_is_refused(repo):
    repo.repository.refuse_unsupported(repo.commit({"src/.gitattributes": "# *.bin filter=git-crypt\n"}))
    with pytest.raises(SetupError, match="git-crypt"):
        repo.repository.refuse_unsupported(repo.commit({"src/.gitattributes": "*.bin filter=git-crypt -text\n"}))


def test_a_partial_clone_that_lacks_the_files_is_refused(repo, tmp_path):
    repo.commit({"a.py": "later\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), tmp_path / "partial")
    partial = Repository.discover(tmp_path / "partial")
    partial.refuse_unsupported("HEAD")
    with pytest.raises(SetupError, match="partial clone"):
        partial.refuse_unsupported(repo.base)
