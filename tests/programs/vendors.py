"""The wire-format stand-ins, as the vendors' own programs speak to them.

A script names scarsd's tools as the built-in loop does, and they are sent under the names that the program gave them.
`own(...)` sends a name as it is. What the programs send is their vendors' business, so it is not checked.
"""

import json

from scarsd.demo.scripted import call
from tests.support.providers.anthropic import Messages
from tests.support.providers.openai import Responses
from tests.support.providers.strict import called, said

_SERVER, _OWN = "mcp__scarsd_job", "own:"


def own(tool, /, **arguments):
    return call(_OWN + tool, **arguments)


class _Vendor:
    answers_as = None  # The model that it says has answered, if not the one that was asked for.

    def check(self, body):
        pass


class Anthropic(_Vendor, Messages):
    path = r"/v1/messages(\?.*)?"

    def read(self, body):
        messages = []
        for message in body["messages"]:
            content = message["content"]
            blocks = [{"text": content}] if isinstance(content, str) else content
            if message["role"] == "assistant":
                messages.append(called(block["id"] for block in blocks if block.get("type") == "tool_use"))
            elif message["role"] == "user":
                messages += [said("user", block.get("text") or block.get("content")) for block in blocks]
        return [tool["name"].removeprefix(f"{_SERVER}__") for tool in body["tools"]], messages

    def write(self, body, choice):
        reply = super().write(body, choice)
        for block in reply["content"]:
            if name := block.get("name"):
                block["name"] = name.removeprefix(_OWN) if name.startswith(_OWN) else f"{_SERVER}__{name}"
        return reply | {"id": f"msg_{len(self.bodies)}", "model": self.answers_as or body["model"]}


class OpenAI(_Vendor, Responses):
    def __init__(self, script=None, *, key):
        super().__init__(script, key=key)
        self.usages = []

    def read(self, body):
        listed = [tool for each in (body, *body["input"]) for tool in each.get("tools", ())]
        tools = [inner for tool in listed if tool.get("name") == _SERVER for inner in tool["tools"]]
        spoken = [item for item in body["input"] if item.get("role") != "developer"]
        items = [item | {"type": "function_call_output"} if "output" in item else item for item in spoken]
        return super().read({"tools": tools, "input": items})

    def write(self, body, choice):
        reply = super().write(body, choice)
        for item in reply["output"]:
            if (name := item.get("name", "")).startswith(_OWN):
                item["name"], arguments = name.removeprefix(_OWN), json.loads(item["arguments"])
                if "freeform" in arguments:
                    item |= {"type": "custom_tool_call", "input": arguments["freeform"], "arguments": ""}
            elif name:
                item["namespace"] = _SERVER
        self.usages.append({"tokens": reply["usage"]["total_tokens"]})
        return reply

    def events(self, body, reply):
        reroute = {"headers": {"openai-model": self.answers_as}} if self.answers_as else {}
        return super().events(body, reply | reroute)
