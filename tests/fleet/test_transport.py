import subprocess
from dataclasses import replace

import pytest
import trio

from scarsd.contracts.transcript import End, Note, Usage
from scarsd.execution.fleet.attempts import unfinished
from scarsd.execution.fleet.transport import DamagedPayload, GitTransport, ref_of
from tests.support.repos import Repo

REF = ref_of("origin", "T-1.2-01-fix", "order")
FILES = {"order.json": b"{}", "blobs/binary": b"\0\xff\ndata 3\n", "empty": b""}


@pytest.fixture
def ends(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote"], check=True)
    repos = (Repo(tmp_path / name, {"name": name}).repository for name in ("sender", "receiver"))
    return [GitTransport(repo, str(tmp_path / "remote"), 0) for repo in repos]


def test_files_and_commits_arrive_and_neither_end_gains_a_ref(ends):
    sender, receiver = ends
    commit = sender.repo.resolve("HEAD")
    payload = trio.run(sender.send, REF, FILES, [commit, commit])
    assert trio.run(sender.send, REF, FILES, [commit]) == payload
    assert trio.run(receiver.receive, REF, payload) == FILES
    assert receiver.repo.read(commit, "name") == b"sender"
    assert [end.repo.git("for-each-ref", "--format=%(refname)") for end in ends] == [b"refs/heads/main\n"] * 2
    assert trio.run(receiver.attempts, "origin") == {REF: "T-1.2-01-fix"}
    assert trio.run(receiver.attempts, "another") == {}


def test_a_payload_that_was_replaced_or_removed_is_refused(ends):
    sender, receiver = ends
    payload = trio.run(sender.send, REF, FILES)
    other = trio.run(sender.send, REF, FILES | {"order.json": b"[]"})
    for wrong in (payload, replace(payload, commit=other.commit), replace(payload, commit="--all")):
        with pytest.raises(DamagedPayload, match="does not match its digest"):
            trio.run(receiver.receive, REF, wrong)
    trio.run(sender.delete, [REF])
    with pytest.raises(DamagedPayload, match="no longer on"):
        trio.run(receiver.receive, REF, other)


def test_what_is_synced_has_no_torn_line_and_no_result():
    note = Note(at=0, usage=Usage(), text="Thinking").model_dump_json().encode() + b"\n"
    end = End(at=0, usage=Usage(), outcome="stopped").model_dump_json().encode() + b"\n"
    assert [unfinished(note + rest) for rest in (b"", note[:9], end[:-1], end)] == [note] * 4
    assert unfinished(note[:9]) == b""
