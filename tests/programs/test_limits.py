"""scarsd's limits hold for a program, and its failures hand over or name the remedy."""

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
    if agent.name == "claude-code":
        desk.project.env["CLAUDE_CODE_OAUTH_TOKEN"] = desk.project.env.pop("ANTHROPIC_API_KEY")
        agent.service.key_header = "authorization"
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
