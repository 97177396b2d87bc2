import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from scarsd.demo.scripted import HttpFault, ScriptedServer, bash, say


def ask(server, *history):
    body = {"model": "any", "tools": [{"function": {"name": "submit_fix"}}], "messages": list(history)}
    with build_opener(ProxyHandler({})).open(f"{server.url}/chat/completions", json.dumps(body).encode()) as response:
        return json.load(response)["choices"][0]["message"]


def test_conversations_keep_their_places_side_by_side_and_the_last_repeats():
    with ScriptedServer({"fix": [[bash("true"), say("first")], [bash("true"), say("later")]]}) as server:
        begun = [ask(server) for _ in range(3)]
        assert [ask(server, reply)["content"] for reply in begun] == ["first", "later", "later"]


def test_a_step_may_depend_on_the_request_and_a_spent_script_declines():
    with ScriptedServer({"fix": [[lambda request: say(request.last.upper())]]}) as server:
        reply = ask(server, {"role": "user", "content": "hello"})
        assert reply["content"] == "HELLO"
        assert ask(server, reply)["tool_calls"][0]["function"]["name"] == "decline"


def test_a_fault_is_sent_once_and_uses_up_no_step():
    with ScriptedServer({"fix": [[say("first")], [say("second")]]}) as server:
        server.faults["any"].append(HttpFault(429))
        with pytest.raises(HTTPError, match="429"):
            ask(server)
        assert ask(server)["content"] == "first"
        assert len(server.faulted) == len(server.requests_for("fix")) == 1
