import json
from dataclasses import replace

import pytest

from scarsd.demo.scripted import ModelReply, bash, call, say, write

DONE = call("submit_fix", summary="Done")


def test_reasoning_ids_and_text_go_back_whole(workers, server):
    fields = {
        "reasoning_content": "Hmm.",
        "thinking_blocks": [{"type": "thinking", "thinking": "Hmm.", "signature": "opaque"}],
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "opaque"}],
    }
    workers.run("fix", replace(bash("true"), text="Looking.", message=fields), DONE)
    sent, answer = server.requests[1].messages[2:]
    assert {name: sent[name] for name in fields} == fields
    assert (sent["content"], sent["tool_calls"][0]["id"], answer["tool_call_id"]) == ("Looking.", *["call_0_0_0"] * 2)


def test_the_start_of_a_conversation_never_changes(workers, server):
    workers.run("fix", bash("echo 1"), say("Hm"), bash("echo 2"), DONE, steps=5)
    whole = server.requests[-1].messages
    assert all(request.messages == whole[: len(request.messages)] for request in server.requests)


@pytest.mark.parametrize("arguments", ['{"path": "half.py", "content": "x', '{"path": "half.py", "content": "x"}'])
def test_a_call_that_was_cut_off_is_not_run(workers, server, repo, arguments):
    end = workers.run("fix", ModelReply(calls=(("write", arguments),), finish_reason="length"), DONE)
    assert repo.read(end.commit, "half.py") is None
    assert "cut off" in workers.heard[0]
    assert server.requests[1].messages[2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_each_bad_reply_gets_a_correction(workers):
    corrections = [
        (say("Done!"), "submit_fix"),
        (ModelReply(), "tool call"),
        (call("get_file", file="a"), "no tool get_file"),
        (call("write", path="a.py"), "content: Field required"),
        (ModelReply(calls=(("bash", "[NaN"),)), "not a valid JSON object"),
        (call("read", path="/repo/shop.py"), "from the repository's root"),
        (call("edit", path="shop.py", old="sum", new="sum"), "changes nothing"),
        (bash("echo \0"), "NUL"),
    ]
    steps = [step for number, (bad, _) in enumerate(corrections) for step in (bad, bash(f"echo {number}"))]
    assert workers.run("fix", *steps, DONE).outcome == "exited"
    for (_, expected), heard in zip(corrections, workers.heard[::2], strict=True):
        assert expected in heard


def test_three_bad_replies_in_a_row_are_a_failure(workers):
    end = workers.run("fix", say("Done!"), call("nothing"), call("submit_fix"), DONE)
    assert (end.outcome, end.permanent) == ("failed", False)
    assert "summary" in end.reason


def test_slips_with_one_reading_are_mended(workers, repo):
    premise = {"claim": "It sums", "status": "Unknown", "citations": None}
    written = say('<tool_call>{"name": "bash", "arguments": {"command": "echo ran"}}</tool_call>')
    plan = call("submit_plan", premises=[premise], summary="Do", files=json.dumps([f"{repo.root}/shop.py"]), proof=None)
    result = workers.run("plan", written, plan).result
    assert workers.heard[0].startswith("ran")
    assert (result.files, result.proof, result.premises[0].status) == (("shop.py",), "red_green", "unknown")


def test_nothing_is_handed_in_behind_a_call_that_failed(workers):
    workers.run("fix", call("edit", path="shop.py", old="absent", new="x") + DONE, DONE)
    assert "Nothing was handed in" in workers.heard[0]


def test_going_in_circles_earns_a_warning_and_then_an_end(workers):
    end = workers.run("fix", *[bash("echo a"), bash("echo b")] * 10)
    assert ["repeating" in heard for heard in workers.heard] == [False] * 4 + [True, False, False]
    assert end.outcome == "failed"


def test_a_test_run_that_differs_only_in_how_long_it_took_is_a_repeat(workers):
    end = workers.run("fix", *[bash('echo "2 passed in 0.$(date +%N)s"')] * 10)
    assert (end.model_fault, len(workers.heard)) == ("repeating", 6)


def test_text_that_utf8_cannot_hold_harms_nothing(workers, server):
    garbage = replace(bash(r"printf '\xff\xfe'") + write("a.txt", "\ud800"), text="\udfff\u2028")
    end = workers.run("fix", garbage, call("submit_fix", summary="a\ud800"))
    assert end.result.summary == "a\ufffd"
    assert json.dumps(server.requests[1].body, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("allowance", "setting"), [({"steps": 6}, "worker_steps"), ({"tokens": 600}, "tokens"), ({"usd": 0.6}, "usd")]
)
def test_a_worker_is_warned_before_its_allowance_ends_it(workers, server, allowance, setting):
    usage = {"usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}}
    steps = [replace(bash(f"echo {number}"), body=usage) for number in range(20)]
    end = workers.run("fix", *steps, model=server.model("any", input_price=1001.0, output_price=1001.0), **allowance)
    assert (end.outcome, end.usage.tokens) == ("failed", 600)
    assert f"budget.{setting}" in end.reason
    assert ["nearly out" in heard for heard in workers.heard] == [False, False, True, False, False]
