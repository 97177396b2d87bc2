from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.uncommitted import commit_checkout
from tests.support.repos import Repo, write_files


def test_files_are_stored_as_they_stand_and_the_index_is_left_alone(tmp_path):
    repo = Repo(tmp_path / "project", {"edited": "old", "deleted": "", "staged": "old"})
    repo.write({"staged": "half done"})
    repo.git("add", "staged")
    repo.write({"edited": "new", "deleted": None, "staged": "done", "folder/n ew*": ""})
    index = (repo.root / ".git/index").read_bytes()

    commit = commit_checkout(repo.repository)

    assert repo.repository.files(commit) == ["edited", "folder/n ew*", "staged"]
    assert [repo.repository.read(commit, path) for path in ("edited", "staged")] == [b"new", b"done"]
    assert (repo.root / ".git/index").read_bytes() == index
    assert repo.git("rev-parse", "HEAD") == repo.base


def test_what_no_one_would_commit_is_left_out(tmp_path):
    repo = Repo(tmp_path / "project", {".gitignore": "*.log\n", "tracked.log": ""})
    litter = ["run.log", "a/__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/a.py", "node_modules/a.js", "own.toml"]
    repo.write(dict.fromkeys(litter, ""))
    repo.git("init", "-q", "nested")
    repo.write({"nested/file": ""})

    commit = commit_checkout(repo.repository, leave_out=["own.toml"])

    assert repo.repository.tree_of(commit) == repo.repository.tree_of(repo.base)


def test_a_linked_worktree_is_read_with_its_own_index(tmp_path):
    repo = Repo(tmp_path / "project", {".gitignore": "*.log\n"})
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    write_files(tmp_path / "linked", {"forced.log": ""})
    repo.git("-C", str(tmp_path / "linked"), "add", "-f", "forced.log")

    assert "forced.log" in repo.repository.files(commit_checkout(Repository.discover(tmp_path / "linked")))
