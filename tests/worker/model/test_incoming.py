"""Replies that are refused, break off, go silent or come in another form than was asked for."""

import threading
import time
from dataclasses import replace

import pytest

from scarsd.demo.scripted import HttpFault, ModelReply, bash, call, write
from tests.support.providers.anthropic import Messages
from tests.support.providers.gemini import GenerateContent
from tests.support.providers.local import Ollama
from tests.support.providers.openai import ChatCompletions, Responses
from tests.support.providers.strict import DROP

DONE = call("submit_fix", summary="Done")
VENDORS = [ChatCompletions, Responses, Messages, GenerateContent]
# How many events of a stream, from the one that says why the reply ended.
CLOSING = {ChatCompletions: 3, Responses: 1, Messages: 2, GenerateContent: 1, Ollama: 1}
both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def in_turn(*replies):
    waiting = list(replies)
    return lambda _: waiting.pop(0)


@both_ways
@pytest.mark.parametrize(
    ("kind", "sign", "said"),
    [
        (ChatCompletions, {"finish_reason": "content_filter"}, "content_filter"),
        (ChatCompletions, {"message": {"refusal": "I cannot help with that."}}, "I cannot help with that"),
        (Responses, {"finish_reason": "content_filter"}, "content_filter"),
        (Responses, {"message": {"refusal": "I cannot help with that."}}, "I cannot help with that"),
        (Messages, {"finish_reason": "content_filter"}, "It could do harm"),
        (GenerateContent, {"finish_reason": "SAFETY"}, "SAFETY"),
        (GenerateContent, {"finish_reason": "RECITATION"}, "RECITATION"),
        (GenerateContent, {"finish_reason": "blocked"}, "PROHIBITED_CONTENT"),
    ],
)
def test_a_refused_reply_is_charged_and_ends_the_conversation_with_nothing_run(serve, kind, sign, said, stream):
    server, run = serve(kind, params={"stream": stream})
    end = run(replace(call("submit_verdict", verdict="pass"), **sign), job="verdict")
    assert (end.outcome, end.permanent, len(server.bodies)) == ("failed", True, 1)
    assert f"the provider refused to answer ({said})" in end.reason
    assert end.usage.tokens > 400


def test_a_prompt_that_is_refused_with_an_error_is_a_refusal_too(serve):
    server, run = serve(ChatCompletions)
    end = run(
        bash("seq 2000"),
        HttpFault(400, "Your request was rejected as a result of the safety system", "content_policy_violation"),
    )
    assert (end.permanent, len(server.bodies)) == (True, 2)
    assert "the provider refused" in end.reason


@pytest.mark.parametrize("ending", [[], [DROP]], ids=["closed", "dropped"])
@pytest.mark.parametrize("kind", CLOSING)
def test_a_stream_that_breaks_off_is_charged_and_asked_for_again_with_nothing_run(serve, repo, kind, ending):
    server, run = serve(kind)
    server.mishaps = [lambda events: events[: -CLOSING[kind]] + ending]
    end = run(in_turn(write("half.py", "x = 1\n") + bash("true"), DONE))
    assert (end.outcome, server.bodies[1]) == ("exited", server.bodies[0])
    assert repo.tree_of(end.commit) == repo.tree_of(repo.resolve("HEAD"))
    assert end.usage.tokens > 1.8 * run(DONE).usage.tokens


def test_an_error_in_the_middle_of_a_stream_is_retried(serve):
    server, run = serve(Messages)
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    server.mishaps = [lambda events: [*events[:-2], error]]
    assert run(in_turn(call("decline", reason="Half a thought"), DONE)).result.summary == "Done"


@both_ways
@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (ChatCompletions, "insufficient_system_resource"),
        (ChatCompletions, "network_error"),
        (ChatCompletions, "error"),
        (ChatCompletions, "abort"),
        (GenerateContent, "MALFORMED_RESPONSE"),
    ],
)
def test_a_reply_that_ends_with_the_providers_failure_is_not_acted_on(serve, kind, reason, stream):
    _, run = serve(kind, params={"stream": stream})
    unfinished = replace(call("decline", reason="Half a thought"), finish_reason=reason)
    assert run(in_turn(unfinished, DONE)).result.tool == "submit_fix"


@pytest.mark.parametrize("status", ["failed", "cancelled"])
def test_a_whole_response_whose_status_is_unfinished_is_not_acted_on(serve, status):
    server, run = serve(Responses, params={"stream": False})
    write_reply, statuses = server.write, iter([status, "completed"])
    server.write = lambda *args: write_reply(*args) | {"status": next(statuses)}
    assert run(in_turn(call("decline", reason="Half a thought"), DONE)).result.tool == "submit_fix"


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        (Messages, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        (Responses, {"type": "error", "sequence_number": 1, "code": "server_is_overloaded", "message": "Later"}),
        (ChatCompletions, {"error": {"code": 429, "message": "Later"}}),
    ],
)
def test_an_overload_at_the_start_of_a_stream_costs_nothing(serve, kind, error):
    server, run = serve(kind)
    server.mishaps = [lambda events: [events[0], error]]
    end = run(DONE)
    assert (end.outcome, len(server.bodies)) == ("exited", 2)
    assert end.usage.tokens < 1.2 * run(DONE).usage.tokens


@pytest.mark.parametrize("streams", [True, False], ids=["in a stream", "as the whole body"])
def test_a_gateways_error_after_status_200_is_read_by_its_code(serve, streams):
    server, run = serve(ChatCompletions)
    error = {"error": {"code": 402, "message": "Pay first"}}
    server.streams, server.mishaps = streams, [lambda events: [*events[:-3], error]]
    if not streams:
        server.write = lambda *_: error
    end = run(DONE)
    assert (end.permanent, len(server.bodies)) == (True, 1)
    assert "Pay first" in end.reason
    assert "Add credit" in end.reason


def test_a_reply_that_a_stop_cuts_short_is_charged(serve, workers):
    server, _ = serve(Messages)
    released = threading.Event()

    def endless(events):
        yield from events[:-2]
        for _ in range(2000):  # More than the sockets hold, so the worker has read the start when this ends.
            yield {"type": "ping", "padding": "x" * 10_000}
        worker.process.terminate()
        released.wait(60)

    server.mishaps = [endless]
    worker = workers.start("fix", DONE, model=server.model(api_key_env="MODEL_KEY"))
    end = worker.end
    released.set()
    assert (end.outcome, end.result) == ("stopped", None)
    assert end.usage.tokens > 400


@pytest.mark.parametrize("kind", VENDORS)
def test_a_stream_that_goes_silent_is_asked_for_again(serve, kind):
    server, run = serve(kind, params={"timeout": 0.5})
    released = threading.Event()

    def hang(events):
        yield events[0]
        released.wait(60)

    server.mishaps = [hang]
    end = run(replace(DONE, text="Handing in."), seconds=30)
    released.set()
    assert (end.outcome, len(server.bodies) > 1) == ("exited", True)


@pytest.mark.slow
def test_a_dead_connection_costs_a_part_of_the_time_and_a_live_one_is_shown(serve, workers):
    server, _ = serve(Messages)
    released = threading.Event()

    def trickle(events):
        for event in events:
            time.sleep(6 / len(events))
            yield event

    def hang(_):
        server.script["fix"] = [[DONE]]
        server.mishaps = [trickle]
        released.wait(60)
        return HttpFault(500)

    worker = workers.start("fix", hang, model=server.model(api_key_env="MODEL_KEY"), seconds=40)
    assert worker.end.outcome == "exited"
    released.set()
    retry, progress = (line.text for line in worker.lines if line.type == "note")
    assert "nothing came for" in retry
    assert progress.startswith("The model is still answering")


@pytest.mark.parametrize("kind", CLOSING)
def test_a_server_that_answers_whole_whatever_it_is_asked_still_works(serve, kind):
    server, run = serve(kind)
    server.streams = False
    assert run(bash("echo heard"), DONE).outcome == "exited"
    assert server.requests[-1].last.startswith("heard")
    assert len(server.bodies) == (3 if kind in (Responses, Messages) else 2)


def test_a_provider_that_will_not_stream_is_asked_for_whole_replies_from_then_on(serve):
    server, run = serve(Responses)
    unverified = HttpFault(400, "Your organization must be verified to stream this model.", "unsupported_value")
    assert run(in_turn(unverified, bash("true")), DONE).outcome == "exited"
    assert [bool(body.get("stream")) for body in server.bodies] == [True, False, False]


@both_ways
def test_claudes_thinking_goes_back_between_its_calls(serve, stream):
    server, run = serve(Messages, params={"stream": stream})
    assert run(ModelReply("Looking.", bash("true").calls * 3), DONE).outcome == "exited"
    sent_back = [block["type"] for block in server.bodies[1]["messages"][1]["content"]]
    assert sent_back[3:] == ["text", "thinking", "tool_use", "tool_use", "thinking", "tool_use"]
    assert server.refusals == []


def test_thinking_that_claude_says_was_modified_is_left_out_and_the_job_goes_on(serve):
    server, run = serve(Messages)
    server.has_refused_thinking = True
    modified = HttpFault(400, "`thinking` or `redacted_thinking` blocks in the latest message cannot be modified.")
    assert run(bash("true"), in_turn(modified, DONE)).outcome == "exited"
    sent_back = [{block["type"] for block in body["messages"][1]["content"]} for body in server.bodies[1:]]
    assert sent_back == [{"thinking", "redacted_thinking", "tool_use"}, {"tool_use"}]


def test_reasoning_that_openrouter_streams_in_pieces_goes_back_joined(serve):
    server, run = serve(ChatCompletions, name="openrouter/google/gemini-3.1-pro-preview")
    pieces = [{"text": "Let me "}, {"text": "look."}, {"signature": "opaque"}]
    details = [{"type": "reasoning.text", "index": 0} | piece for piece in pieces]
    run(replace(bash("true"), message={"reasoning_details": details}), DONE)
    joined = {"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "opaque"}
    assert server.bodies[1]["messages"][2]["reasoning_details"] == [joined]
