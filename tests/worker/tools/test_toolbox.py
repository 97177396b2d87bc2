import pytest

from scarsd.demo.scripted import bash, call, write

DONE = call("submit_fix", summary="Done")
GIVE_UP = call("decline", reason="Enough")


def keywords(schema):
    inner = [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]
    assert "type" in schema
    return set(schema).union(*map(keywords, inner))


@pytest.mark.parametrize("job", ["plan", "tests", "fix", "verdict", "triage"])
def test_a_job_is_offered_its_own_tools_in_keywords_that_every_provider_takes(workers, server, job):
    assert workers.run(job, GIVE_UP).result.reason == "Enough"
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in server.requests[0].body["tools"]}
    of_authors = {"write", "edit", "retract"} if job in ("tests", "fix") else set()
    assert set(tools) == {"bash", "read", "decline", f"submit_{job}", *of_authors}
    for schema in tools.values():
        assert "tool" not in schema["properties"]
        assert keywords(schema) <= {"type", "description", "enum", "required", "items", "properties"}


def test_a_command_reports_how_it_ended(workers):
    workers.run("fix", bash("true"), bash("echo no; exit 3"), bash("seq 100000"), DONE)
    assert workers.heard[:2] == ["[no output]\n[exit status 0]", "no\n[exit status 3]"]
    assert workers.heard[2].endswith("100000\n[exit status 0]")
    assert len(workers.heard[2]) < 21_000


def test_a_command_that_hangs_is_killed(workers):
    workers.run("fix", bash("sleep 100"), DONE, command_s=0.2)
    assert "killed after 0.2 s" in workers.heard[0]


def test_read_shows_a_range_and_says_how_to_go_on(workers):
    reads = [call("read", path="long", start=2, end=3), call("read", path="long"), call("read", path="absent")]
    workers.run("fix", bash("seq 9000 > long"), *reads, call("read", path="legacy.txt"), DONE)
    _, part, whole, absent, legacy = workers.heard
    assert (part, legacy) == ("2\t2\n3\t3", "1\tcafé\n2\told\n3\tlast")
    assert "9000 lines. Go on with start=" in whole
    assert absent.startswith("Error")


def test_changing_a_file_keeps_its_bytes_and_mode(workers, repo):
    edit = call("edit", path="legacy.txt", old="café\nold", new="café\nnew\nnewer")
    end = workers.run("fix", edit, write("run.sh", "#!/bin/sh\n"), DONE)
    assert repo.read(end.commit, "legacy.txt") == b"caf\xe9\r\nnew\r\nnewer\r\nlast"
    assert repo.git("ls-tree", end.commit, "run.sh").startswith(b"100755")


def test_a_change_that_breaks_the_syntax_is_pointed_out(workers):
    workers.run("fix", call("edit", path="shop.py", old="sum(prices)", new="sum(prices"), DONE)
    assert "line 2" in workers.heard[0]


@pytest.mark.parametrize(
    ("job", "path", "why"),
    [
        ("tests", "shop.py", "not a test file"),
        ("tests", "tests/../shop.py", "not a test file"),
        ("fix", "tests/test_shop.py", "frozen"),
        ("fix", "conftest.py", "frozen"),
        ("fix", "../outside.py", "not a file of the repository"),
        ("fix", ".git/config", "not a file of the repository"),
    ],
)
def test_a_file_outside_the_edit_scope_is_refused(workers, repo, job, path, why):
    end = workers.run(job, write(path, "x"), call("edit", path=path, old="def", new="x"), GIVE_UP)
    assert [why in heard for heard in workers.heard] == [True, True]
    assert repo.changes("HEAD", end.commit) == []


def test_snapshots_and_what_bash_changes_are_left_to_the_gate(workers, repo):
    end = workers.run("fix", write("tests/snapshots/a.txt", "x"), bash("rm tests/test_shop.py"), DONE)
    assert [change.path for change in repo.changes("HEAD", end.commit)] == [
        "tests/snapshots/a.txt",
        "tests/test_shop.py",
    ]


def test_triage_decides_each_item_once(workers):
    def triage(*numbers):
        return call("submit_triage", items=[{"finding": each, "action": "accept", "reason": "So"} for each in numbers])

    end = workers.run("triage", triage("F1"), triage("F1", "F2", "F2"), triage("F2", "F1"), items=("F1", "F2"))
    assert [item.finding for item in end.result.items] == ["F2", "F1"]


def verdict(word, repro):
    finding = {"pillar": "intent", "severity": "blocker", "path": "shop.py", "problem": "Wrong"}
    return call("submit_verdict", verdict=word, findings=[finding | {"repro": {"path": repro, "content": "x"}}])


@pytest.mark.parametrize("path", ["tests/test_shop.py", "repro.py", "tests/conftest.py", "tests/test_shop.py/a.py"])
def test_a_repro_must_be_a_new_test_file(workers, path):
    end = workers.run("verdict", verdict("fail", path), verdict("fail", "./tests/test_new.py"))
    assert "findings.0.repro.path" in workers.heard[0]
    assert end.result.findings[0].repro.path == "tests/test_new.py"


def test_a_pass_with_a_blocker_is_sent_back(workers):
    workers.run("verdict", verdict("pass", "tests/test_new.py"), GIVE_UP)
    assert "a pass must have no finding of severity blocker" in workers.heard[0]
