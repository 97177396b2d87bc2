"""Merging without a checkout."""

from scarsd.workspace.git.merge import marked, merge
from tests.support.repos import Repo

LESSON = "<<<<<<< mine\na\n=======\nb\n>>>>>>> yours\n"


def sides(tmp_path, start, theirs, ours):
    repo = Repo(tmp_path / "repo", start)
    their_commit = repo.commit(theirs)
    repo.git("switch", "-qc", "ours", repo.base)
    return repo, their_commit, repo.commit(ours)


def test_a_rename_on_one_side_carries_the_edit_of_the_other(tmp_path):
    text = "".join(f"line {number}\n" for number in range(20))
    repo, theirs, ours = sides(tmp_path, {"a": text}, {"a": None, "b é": text}, {"a": text + "more\n"})

    merged = merge(repo.repository, repo.base, theirs, ours)

    assert (merged.conflicts, repo.repository.files(merged.tree)) == ({}, ["b é"])
    assert repo.repository.read(merged.tree, "b é").endswith(b"more\n")


def test_conflicts_without_markers_are_named_too(tmp_path):
    start = {"gone": "1\n", "logo": b"\0a"}
    repo, theirs, ours = sides(tmp_path, start, {"gone": None, "logo": b"\0b"}, {"gone": "2\n", "logo": b"\0c"})

    conflicts = merge(repo.repository, repo.base, theirs, ours).conflicts

    assert "deleted in theirs and modified in ours" in conflicts["gone"]
    assert "binary" in conflicts["logo"]


def test_the_repositorys_attributes_neither_run_a_driver_nor_disguise_a_marker(tmp_path):
    start = {"a": "1\n", ".gitattributes": "* merge=own conflict-marker-size=3\n"}
    repo, theirs, ours = sides(tmp_path, start, {"a": "2\n"}, {"a": "3\n"})
    repo.git("config", "merge.own.driver", f"touch {tmp_path}/ran")

    merged = merge(repo.repository, repo.base, theirs, ours)

    assert list(marked(repo.repository, merged.tree, (theirs, ours), merged.conflicts)) == ["a"]
    assert not (tmp_path / "ran").exists()
    assert not repo.git("status", "--porcelain")


def test_a_marker_counts_wherever_it_is_moved_unless_a_side_had_it_already(tmp_path):
    repo, theirs, ours = sides(tmp_path, {"a": "1\n", "lesson": LESSON}, {"a": "2\n"}, {"a": "3\n"})

    def found(files):
        return list(marked(repo.repository, repo.repository.with_files(ours, files), (theirs, ours), ["a"]))

    assert found({"a": b"4\n", "lesson": LESSON.encode() + b"More.\n", "doc.rst": b"Heading\n=======\n"}) == []
    assert found({"a": b"2\r\n=======\r\n3\r\n", "copy": b"    >>>>>>> ours\n"}) == ["a", "copy"]


def test_markers_that_the_clones_own_attributes_shorten_are_found(tmp_path):
    repo, theirs, ours = sides(tmp_path, {"a": "1\n"}, {"a": "2\n"}, {"a": "3\n"})
    repo.write({".git/info/attributes": "* conflict-marker-size=3\n"})

    merged = merge(repo.repository, repo.base, theirs, ours)
    doctest = repo.repository.with_files(ours, {"a": b">>> deadbeef\n===\n"})

    assert list(marked(repo.repository, merged.tree, (theirs, ours), merged.conflicts)) == ["a"]
    assert list(marked(repo.repository, doctest, (theirs, ours), merged.conflicts)) == []
