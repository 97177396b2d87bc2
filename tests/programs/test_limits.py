"""scarsd's limits hold for a program, and its failures hand over or name the remedy."""

import json
import time

import pytest

from scarsd.demo.scripted import HttpFault, bash, call, say
from tests.programs.desk import transcript
from tests.support import library
from tests.support.providers.strict import DROP

BUSY = [bash(f"echo {number}") for number in range(20)]


def first_end(outcome):
    return transcript(outcome.ends("stalled").json["workers"][0])[-1]


def spent_plan():
    limited = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": "4000000000"}
    limited["anthropic-ratelimit-unified-representative-claim"] = "five_hour"
    return HttpFault(429, "The usage limit has been reached", "usage_limit_reached", limited)


def test_steps_are_counted_and_the_model_is_warned(desk, agent):
    desk.project.configure(budget={"worker_steps": 4})
    agent.service.script["verdict"] = [BUSY]

    end = first_end(desk.review(agent.name))

    assert "it took 4 steps" in end.reason
    assert [request.step for request in agent.service.requests] == [0, 1, 2, 3] * 2
    assert "You are nearly out: 3 steps left" in agent.service.requests[1].last


def test_tokens_are_overshot_by_one_call_at_most(desk, agent):
    desk.project.configure(budget={"tokens": 100})
    agent.service.script["verdict"] = [BUSY]

    end = first_end(desk.review(agent.name))

    assert "its allowance of 100 tokens" in end.reason
    assert [end.usage.tokens] == [sum(usage.values()) for usage in agent.service.usages]


def test_the_deadline_ends_a_program_that_waits(desk):
    agent = desk.agents["claude-code"]
    desk.project.configure(budget={"worker_s": 6}, roles={"critic": [agent.name, "judge"]})
    agent.service.script["verdict"] = [[lambda _: time.sleep(20) or library.PASS], [library.PASS]]

    workers = desk.review().ends("passed").json["workers"]

    assert workers[0]["outcome"] == "expired"


def test_prose_and_a_malformed_verdict_are_corrected(desk, agent):
    agent.service.script["verdict"] = [[say("Looks good."), call("submit_verdict", verdict="fail"), library.PASS]]

    desk.review(agent.name).ends("passed")

    _, after_prose, after_malformed = agent.service.requests
    assert "finish with submit_verdict" in after_prose.last
    assert "blocker" in after_malformed.last


def test_a_stream_that_breaks_after_a_call_does_not_hang_the_job(desk, agent):
    agent.service.script["verdict"] = [[bash("echo one"), library.PASS]]
    agent.service.mishaps.append(lambda events: [*events[: -2 if agent.name == "claude-code" else -1], DROP])

    (worker,) = desk.review(agent.name).ends("passed").json["workers"]

    assert worker["outcome"] == "exited"


def test_a_spent_plan_hands_over_to_the_next_model(desk, agent):
    agent.service.script["verdict"] = [[spent_plan()]]

    first, second = desk.review(agent.name, "judge").ends("passed").json["workers"]

    assert "Run again when your plan allows" in transcript(first)[-1].reason
    assert second["model"] == "openai/judge"


@pytest.mark.parametrize(("name", "remedy"), [("claude-code", "claude auth login"), ("codex", "codex login")])
def test_an_expired_login_stalls_with_the_remedy(desk, name, remedy):
    desk.agents[name].service.key = "another"

    summary = desk.review(name).ends("stalled").json

    assert f"Sign in with `{remedy}`" in summary["question"]["text"]
    assert len(summary["workers"]) == 1


def test_an_exported_key_is_named_as_billed_and_as_the_fault(desk):
    desk.project.env["ANTHROPIC_API_KEY"] = "sk-made-up-and-revoked"

    (worker,) = desk.review("claude-code").ends("stalled").json["workers"]

    assert "ANTHROPIC_API_KEY in place of your plan" in transcript(worker)[2].text
    assert "Check the key in ANTHROPIC_API_KEY" in transcript(worker)[-1].reason


def test_an_exported_key_is_not_billed_when_the_plan_is_said_to_cover_it(desk):
    desk.project.env["ANTHROPIC_API_KEY"] = "sk-made-up-and-billed"
    desk.project.configure(
        models={"plan": {"id": "claude-code", "input_price": 0, "output_price": 0}}, budget={"usd": 1}
    )

    assert desk.review("plan").ends("passed").json["spent"]["usd"] == 0

    (request,) = desk.agents["claude-code"].service.requests
    assert "billed" not in json.dumps(request.headers)


def test_after_a_summary_no_verdict_is_taken_until_the_brief_is_repeated(desk, agent, monkeypatch):
    ticket = library.TICKET + "".join(f"Requirement {number}\n" for number in range(7000))
    desk.project.commit({"tickets/T-1.md": ticket})
    desk.project.configure(budget={"tokens": 50_000_000})
    service, write = agent.service, agent.service.write
    replies = iter([bash("echo 1"), bash("echo 2"), say("<summary>All is well.</summary>"), *[library.PASS] * 2])
    service.script["verdict"] = service.script[""] = [[lambda _: next(replies)] * 5]

    def fill_the_context(body, choice):
        reply = write(body, choice)
        for block in reply.get("content", ()):
            if "id" in block:  # The script numbers calls by the history, which a summary shortens.
                block["id"] += f"_{len(service.bodies)}"
        if len(service.bodies) == 2:
            reply["usage"] |= {"input_tokens": 985_000, "total_tokens": 985_000}
        return reply

    monkeypatch.setattr(service, "write", fill_the_context)

    desk.review(agent.name).ends("passed")

    assert [ticket in request.text for request in service.requests] == [True, True, True, False, True]
