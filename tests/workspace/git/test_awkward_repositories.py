import pytest

from tests.support import library
from tests.support.repos import Repo, write_files


@pytest.mark.slow
def test_a_ticket_is_delivered_from_a_subfolder_of_a_dirty_detached_worktree_of_a_shallow_clone(project, tmp_path):
    vendored = Repo(tmp_path / "rates", {"rates.py": "CENTS = 25\n"})
    local = ("-c", "protocol.file.allow=always")
    project.git(*local, "submodule", "add", "-q", vendored.root, "vendor")
    project.commit({"library/__init__.py": "from vendor import rates\n"})
    clone, linked = tmp_path / "shallow clone", tmp_path / "arbre lié"
    project.git(*local, "clone", "-q", "--depth=1", "--recurse-submodules", project.root.as_uri(), clone)
    project.git("-C", clone, "worktree", "add", "-q", "--detach", linked)
    write_files(linked, {"library/loans.py": "unsaved"})
    for hook in ("reference-transaction", "post-checkout", "post-index-change"):
        write_files(clone, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{tmp_path}/hook ran'\n"})
        (clone / ".git/hooks" / hook).chmod(0o755)
    project.root = linked / "library"

    outcome = project.run().ends("delivered")

    assert outcome.json["witnesses"] == [library.WITNESS]
    assert "Uncommitted changes are left out" in outcome.err
    assert not (tmp_path / "hook ran").exists()
    assert (linked / "library/loans.py").read_text() == "unsaved"
    assert project.git("diff", "--name-only", "HEAD", "scarsd/T-1").split() == [
        "library/loans.py",
        "tests/test_late.py",
    ]
