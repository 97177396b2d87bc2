import json
from dataclasses import replace

import pytest

from scarsd.demo.scripted import HttpFault, ModelReply, bash, call

DONE = call("submit_fix", summary="Done")
LONG = [bash(f"seq {start} {start + 1500}") for start in (1000, 3000, 5000)]


def once(first, then):
    replies = iter([first])
    return lambda _: next(replies, then)


@pytest.mark.parametrize(
    "fault", [HttpFault(503), HttpFault(None), ModelReply(body={"choices": []})], ids=["503", "drop", "empty"]
)
def test_a_passing_fault_is_retried(workers, server, fault):
    assert workers.run("fix", once(fault, DONE)).outcome == "exited"
    assert len(server.requests) == 2


def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(workers, server):
    server.faults["any"] = [HttpFault(429, "Slow down", headers={"Retry-After": "1"})]
    worker = workers.start("fix", DONE)
    assert worker.end.outcome == "exited"
    assert worker.lines[1].text.startswith("Trying again in 1.0 s")


def test_a_wait_past_the_deadline_is_not_begun(workers):
    end = workers.run("fix", HttpFault(429, "Slow down", headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    assert (end.outcome, end.permanent) == ("failed", False)


@pytest.mark.parametrize(
    "fault",
    [
        HttpFault(429, "You exceeded your quota", "insufficient_quota"),
        HttpFault(400, "Your credit balance is too low"),
        HttpFault(401, "Bad key"),
        HttpFault(404, "No such model"),
        HttpFault(400, "Tools are not supported"),
    ],
    ids=lambda fault: fault.message,
)
def test_what_cannot_succeed_is_not_retried(workers, server, fault):
    end = workers.run("fix", fault)
    assert (end.outcome, end.permanent, len(server.requests)) == ("failed", True, 1)
    assert fault.message in end.reason


@pytest.mark.parametrize(
    "fault",
    [
        HttpFault(400, "prompt is too long"),
        HttpFault(500, "exceeds the available context size"),
        HttpFault(400, "Zu lang"),
    ],
    ids=lambda fault: fault.message,
)
def test_an_overflow_shrinks_the_oldest_output(workers, server, fault):
    assert workers.run("fix", *LONG, once(fault, DONE)).outcome == "exited"
    assert "2400" not in server.requests[-1].text
    assert "6400" in server.requests[-1].text


def test_a_rejected_request_is_never_sent_again(workers, server):
    end = workers.run("fix", *LONG, HttpFault(400, "maximum context length exceeded"))
    bodies = [json.dumps(request.body) for request in server.requests]
    assert (end.outcome, end.permanent) == ("failed", False)
    assert len(set(bodies)) == len(bodies)


def test_a_known_context_size_is_kept_to(workers, server):
    workers.run("fix", *LONG, DONE, model=server.model("any", context_tokens=8000))
    assert ["dropped" in request.text for request in server.requests] == [False, False, False, True]


def test_dollars_come_from_the_records_prices(workers, server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 600}}
    model = server.model("gpt-4o", input_price=2.0, output_price=10.0, cache_read_price=0.5)
    end = workers.run("fix", replace(DONE, body={"usage": usage}), model=model)
    assert (end.usage.tokens, end.usage.usd) == (1100, pytest.approx(0.0021))


def test_missing_usage_is_estimated_and_a_missing_price_is_unknown(workers):
    end = workers.run("fix", replace(DONE, body={"usage": None}))
    assert end.usage.tokens > 500
    assert end.usage.usd is None


def test_a_dollar_cap_without_prices_spends_nothing(workers, server):
    assert workers.run("fix", DONE, usd=1.0).permanent
    assert not server.requests


def test_a_models_parameters_are_sent(workers, server):
    workers.run("fix", DONE, model=server.model("any", params={"temperature": 0.25}))
    assert server.requests[0].body["temperature"] == 0.25


def test_no_key_is_written_anywhere_even_when_the_provider_echoes_it(workers, server):
    key, other = workers.keys.values()
    worker = workers.start("fix", replace(bash("env"), text=other), HttpFault(401, f"Wrong: {key}, or sk-made****ests"))
    assert "Wrong: [key], or [key]" in worker.end.reason
    assert server.requests[0].headers["authorization"] == f"Bearer {key}"
    assert "sk-made" not in workers.heard[0]
    assert not any(b"sk-made" in file.read_bytes() for file in worker.folder.folder.iterdir())


def test_a_vendors_key_is_not_sent_to_another_server(workers, server):
    workers.run("fix", DONE, model=server.model("any"))
    assert server.requests[0].headers["authorization"] == "Bearer no-key"


def test_a_missing_key_is_named(workers, server):
    end = workers.run("fix", DONE, model=server.model("any", api_key_env="ABSENT_KEY"))
    assert end.permanent
    assert "ABSENT_KEY" in end.reason


def test_a_long_prompt_and_reasoning_that_only_the_total_shows_are_charged_in_full(workers, server):
    usage = {"prompt_tokens": 1001, "completion_tokens": 10, "total_tokens": 1101}
    tiers = [{"above_tokens": above, "input_price": above / 500, "output_price": 5.0} for above in (500, 1000, 2000)]
    model = server.model("any", input_price=0.5, output_price=1.0, price_tiers=tiers)
    end = workers.run("fix", replace(DONE, body={"usage": usage}), model=model)
    assert (end.usage.tokens, end.usage.usd) == (1101, pytest.approx(2502e-6))


def test_one_output_cannot_fill_a_small_context(workers, server):
    workers.run("fix", bash("seq 100000"), DONE, model=server.model("any", context_tokens=4000))
    assert len(workers.heard[0]) < 4200
