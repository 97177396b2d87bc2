"""What a request holds for one provider and not for another."""

import json

import pytest

from scarsd.demo.scripted import bash, call
from tests.support.providers.anthropic import Messages
from tests.support.providers.openai import ChatCompletions
from tests.support.providers.strict import StrictServer

DONE = call("submit_fix", summary="Done")


class Bedrock(StrictServer):
    """Keeps what it is sent, and answers nothing."""

    base_path = ""

    def respond(self, path, body, headers):
        self.bodies.append(body)
        return 400, {"message": "Not today."}, {}


def test_claude_is_warned_by_the_user_after_the_results(serve):
    server, run = serve(Messages)
    assert run(bash("echo 1"), DONE, steps=3).outcome == "exited"
    result, warning = server.bodies[1]["messages"][-1]["content"]
    assert (result["type"], "nearly out" in json.dumps(result)) == ("tool_result", False)
    assert warning["text"].startswith("[scarsd] You are nearly out")


def test_other_models_are_warned_in_the_last_output(serve):
    server, run = serve(ChatCompletions)
    assert run(bash("echo 1"), DONE, steps=3).outcome == "exited"
    last = server.bodies[1]["messages"][-1]
    assert (last["role"], "[scarsd] You are nearly out" in last["content"]) == ("tool", True)


@pytest.mark.parametrize(("params", "limit"), [({}, 128_000), ({"max_tokens": 9000}, 9000)])
def test_bedrock_is_given_claudes_output_limit(serve, params, limit):
    region = {"aws_region_name": "us-east-1"}
    server, run = serve(Bedrock, name="bedrock/us.anthropic.claude-sonnet-5-5", params=params | region)
    run(DONE)
    assert server.bodies[0]["inferenceConfig"]["maxTokens"] == limit
