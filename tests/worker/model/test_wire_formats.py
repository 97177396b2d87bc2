"""The loop, through litellm, against servers that refuse what each provider refuses."""

import copy
import json
from dataclasses import replace

import pytest

from scarsd.contracts.results import Job
from scarsd.demo.scripted import HttpFault, ModelReply, bash, call, say
from tests.support.providers.anthropic import Messages
from tests.support.providers.gemini import GenerateContent
from tests.support.providers.local import Ollama, WithoutTools
from tests.support.providers.openai import ChatCompletions, Responses
from tests.support.providers.strict import Refusal

DONE = call("submit_fix", summary="Done")
LONG = [bash(f"seq {start} {start + 1500}") for start in (1000, 3000, 5000)]
VENDORS = [ChatCompletions, Responses, Messages, GenerateContent]
HISTORY = {ChatCompletions: "messages", Responses: "input", Messages: "messages", GenerateContent: "contents"}


def in_turn(*replies):
    waiting = list(replies)
    return lambda _: waiting.pop(0)


def without_markers(value):
    return json.dumps(value).replace(', "cache_control": {"type": "ephemeral"}', "")


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("kind", [*VENDORS, Ollama])
def test_an_untidy_conversation_stays_acceptable_and_only_grows(serve, kind, stream):
    server, run = serve(kind, params={} if stream else {"stream": False})
    end = run(
        replace(bash("echo 1") + bash("true") + call("read", path="shop.py"), text="Looking."),
        say("I am done."),
        say('{"name": "bash", "arguments": {"command": "echo written"}}'),
        ModelReply(),
        replace(bash("echo cut"), finish_reason="length"),
        call("functions.bash", command="echo 2") + call("no such tool!"),
        DONE,
    )
    assert (end.outcome, server.refusals, len(server.bodies)) == ("exited", [], 7)
    assert server.requests[3].last.startswith("written")
    assert "token limit" in server.requests[5].last
    history = HISTORY.get(kind, "messages")
    for earlier, later in zip(server.bodies, server.bodies[1:], strict=False):
        kept = later | {history: later[history][: len(earlier[history])]}
        assert without_markers(kept) == without_markers(earlier)


@pytest.mark.parametrize("kind", VENDORS)
def test_the_nested_schemas_of_results_are_accepted(serve, kind):
    server, run = serve(kind)
    assert {run(job=job).outcome for job in (Job.PLAN, Job.VERDICT, Job.TRIAGE)} == {"exited"}
    assert server.refusals == []


@pytest.mark.parametrize(
    ("kind", "overflow"),
    [
        (
            ChatCompletions,
            HttpFault(429, "Request too large for gpt-4.1 on tokens per min (TPM)", "rate_limit_exceeded"),
        ),
        (Responses, HttpFault(400, "Your input exceeds the context window of this model", "context_length_exceeded")),
        (Messages, HttpFault(400, "prompt is too long: 1000001 tokens > 1000000 maximum")),
        (
            GenerateContent,
            HttpFault(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        ),
    ],
)
def test_a_job_goes_on_after_it_has_shrunk(serve, kind, overflow):
    server, run = serve(kind)
    assert run(*LONG, in_turn(overflow, bash("true")), DONE).outcome == "exited"
    assert ("2400" in server.requests[-1].text, "6400" in server.requests[-1].text) == (False, True)
    # Shrinking voids the signatures of Claude's thinking, and only the thinking up to then is given up.
    assert len(server.refusals) == (kind is Messages)
    assert kind is not Messages or server.bodies[-1]["messages"][-2]["content"][0]["type"] == "thinking"


@pytest.mark.parametrize("kind", VENDORS)
def test_a_wait_that_is_asked_for_is_read_from_each_providers_error(serve, kind):
    server, run = serve(kind)
    end = run(HttpFault(429, "Slow down", headers={"Retry-After": "3600"}))
    assert (end.outcome, end.permanent, len(server.bodies)) == ("failed", False, 1)


@pytest.mark.parametrize("kind", VENDORS)
def test_a_wrong_key_ends_the_job_and_is_not_quoted(serve, kind):
    server, run = serve(kind)
    server.key = "another"
    end = run(DONE)
    assert (end.permanent, len(server.bodies)) == (True, 1)
    assert "Incorrect API key" in end.reason
    assert "made-up" not in end.reason


def test_claude_reads_all_of_the_last_prompt_from_its_cache_and_is_charged_so(serve):
    server, run = serve(Messages, input_price=1.0, output_price=2.0, cache_read_price=0.1, cache_write_price=1.5)
    many = ModelReply(calls=call("read", path="shop.py").calls * 12)
    end = run(bash("true"), many, say("Hm."), DONE)
    read, written, fresh, output = (
        [usage[f"{name}_tokens"] for usage in server.usages]
        for name in ("cache_read_input", "cache_creation_input", "input", "output")
    )
    assert read == [sum(written[:step]) for step in range(4)]
    assert (any(fresh), end.usage.tokens) == (False, sum(read + written + output))
    assert end.usage.usd == pytest.approx((sum(read) * 0.1 + sum(written) * 1.5 + sum(output) * 2) / 1e6)


def test_geminis_thinking_is_charged(serve):
    server, run = serve(GenerateContent)
    assert run(DONE).usage.tokens == server.count(server.bodies[0]) + 100


def test_a_model_without_tool_calls_works_through_json(serve, repo):
    server, run = serve(WithoutTools, tool_calls="json")
    cut = ModelReply(
        '{"thought": "Long", "call": {"name": "write", "arguments": {"path": "half', finish_reason="length"
    )
    read = call("read", path="shop.py", start=None, end=None)
    end = run(read, say("Done!"), cut, call("write", path="new.py", content="x = 1\n"), DONE)
    assert (end.outcome, server.refusals, repo.read(end.commit, "new.py")) == ("exited", [], b"x = 1\n")
    assert ["def total" in server.requests[1].last, "token limit" in server.requests[3].last] == [True, True]
    first, last = server.bodies[0], server.bodies[-1]
    assert "tools" not in first
    assert "Replace one piece" in first["messages"][0]["content"]
    assert all(body["messages"] == last["messages"][: len(body["messages"])] for body in server.bodies)
    assert run(call("submit_verdict", verdict="pass", findings=None), job="verdict").result.verdict == "pass"


def test_a_call_that_the_server_could_not_parse_is_a_bad_reply_and_is_charged(serve):
    server, run = serve(ChatCompletions)
    end = run(*[HttpFault(500, "Failed to parse tool call arguments as JSON")] * 3)
    assert ("unusable replies" in end.reason, len(server.bodies)) == (True, 3)
    assert end.usage.tokens > sum(map(server.count, server.bodies))


def _drop_first(body, history, unwanted):
    body[history].remove(next(filter(unwanted, body[history])))


SPOILED = {
    "a result without its call": (ChatCompletions, lambda body: body["messages"].pop(2)),
    "a call without its result": (ChatCompletions, lambda body: body["messages"].pop()),
    "dropped reasoning": (Responses, lambda body: _drop_first(body, "input", lambda i: i.get("type") == "reasoning")),
    "dropped thinking": (Messages, lambda body: body["messages"][1]["content"].pop(0)),
    "moved thinking": (Messages, lambda body: body["messages"][1]["content"].sort(key=lambda block: "id" in block)),
    "a tool that may be made strict": (Responses, lambda body: body["tools"][0].update(strict=None)),
    "an edited prefix": (Messages, lambda body: body["system"][0].update(text="Other")),
    "a tool_result without its tool_use": (Messages, lambda body: body["messages"][1]["content"].pop()),
    "a dropped signature": (GenerateContent, lambda body: body["contents"][1]["parts"][0].pop("thoughtSignature")),
    "an unsupported keyword": (
        GenerateContent,
        lambda body: body["tools"][0]["function_declarations"][0]["parameters"].update(additionalProperties=False),
    ),
}


@pytest.mark.parametrize("kind", VENDORS)
def test_the_servers_do_refuse(serve, kind, subtests):
    server, run = serve(kind)
    run(bash("true") + bash("true") + bash("true") if kind is Messages else bash("true"), DONE)
    for name, (_, spoil) in ((name, each) for name, each in SPOILED.items() if each[0] is kind):
        body = copy.deepcopy(server.bodies[1])
        spoil(body)
        with subtests.test(name), pytest.raises(Refusal):
            server.check(body)
