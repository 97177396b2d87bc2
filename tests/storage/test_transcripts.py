from scarsd.contracts.transcript import Note, Usage
from scarsd.storage.transcripts import Follower


def test_a_follower_reads_each_line_once_and_only_when_it_is_whole(tmp_path):
    path = tmp_path / "transcript.jsonl"
    follower, note = Follower(path), Note(at=0, usage=Usage(), text="one")
    assert list(follower.new_lines()) == []
    path.write_text(f"torn\n{note.model_dump_json()}")
    assert list(follower.new_lines()) == []
    path.write_text(f"torn\n{note.model_dump_json()}\n")
    assert list(follower.new_lines()) == [note]
    assert list(follower.new_lines()) == []
