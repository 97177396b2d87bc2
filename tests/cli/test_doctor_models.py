"""`doctor --models`. Its process takes seconds to start, so one run tries every kind of server."""

import socket
from contextlib import ExitStack

import tomlkit

from scarsd.demo.scripted import HttpFault, bash, say
from tests.support.providers.anthropic import Messages
from tests.support.providers.local import Ollama, WithoutTools
from tests.support.providers.openai import ChatCompletions
from tests.support.story import scarsd

KEY = "made-up-key-for-the-doctor"


def small_context(request):
    return (
        HttpFault(400, "the request exceeds the available context size") if len(request.text) > 9000 else bash("echo")
    )


# Each is a server, its reply, the model's settings, and what the doctor must say.
CASES = {
    "claude": (Messages, bash("echo"), {}, ("ok", "called a tool in", "$0.")),
    "roomy": (Ollama, bash("echo"), {"params": {"num_ctx": 32_768}}, ("ok", "9,000 words whole", "price unknown")),
    "cutting": (Ollama, bash("echo"), {}, ("fail", "silently cuts", "4,096 tokens", "params.num_ctx")),
    "cramped": (ChatCompletions, small_context, {}, ("fail", "--ctx-size", "context_tokens in [models.cramped]")),
    "dropping": (WithoutTools, bash("echo"), {}, ("fail", "drops the tools", "--jinja", 'tool_calls = "json"')),
    "json": (WithoutTools, bash("echo"), {"tool_calls": "json"}, ("ok", "through JSON")),
    "chatty": (ChatCompletions, say("Sure!"), {}, ("fail", "did not", 'tool_calls = "json" in [models.chatty]')),
    "refused": (ChatCompletions, HttpFault(401, f"Wrong key {KEY}"), {}, ("fail", "Wrong key [key]", "MODEL_KEY")),
    "keyless": (ChatCompletions, bash("echo"), {"api_key_env": "ABSENT_KEY"}, ("skip", "key")),
}


def test_each_model_is_called_and_each_fault_is_named_with_its_setting(project, monkeypatch, subtests):
    with ExitStack() as stack:
        models = {}
        for name, (kind, reply, settings, _) in CASES.items():
            server = stack.enter_context(kind({"verdict": [[reply]]}, key=KEY))
            models[name] = {"id": kind.model_id, "api_base": server.url, "api_key_env": "MODEL_KEY", **settings}
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        models["down"] = {"id": "openai/down", "api_base": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        project.write({"scarsd.toml": tomlkit.dumps({"roles": {"tdd": list(models)}, "models": models})})
        monkeypatch.setenv("MODEL_KEY", KEY)
        monkeypatch.setenv("OLLAMA_API_BASE", models["down"]["api_base"])
        done = scarsd("doctor", "--models")

    said = {line.split()[2].rstrip(":"): line for line in done.output.splitlines() if line.split()[1:2] == ["call"]}
    expected = {name: case[-1] for name, case in CASES.items()} | {"down": ("fail", models["down"]["api_base"])}
    for name, (result, *words) in expected.items():
        with subtests.test(name):
            assert said[name].startswith(result)
            assert [word for word in words if word not in said[name]] == []
    assert (done.exit_code, KEY in done.output) == (2, False)
