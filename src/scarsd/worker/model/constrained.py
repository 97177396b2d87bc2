"""Tool calls for a model that has none: each reply is one JSON object, which the server holds to a schema.

The conversation keeps the usual form, with calls and their outputs, and is put into plain turns only as it is sent.
"""

import json
from typing import Any

from scarsd.worker.model.conversation import LAYOUT, Message
from scarsd.worker.tools.schemas import Schema

_INSTRUCTIONS = """

# Calling a tool

Every reply of yours is one JSON object and nothing else. It calls one tool, whose output comes in the next message:

{"thought": "why, in a sentence or two", "call": {"name": "TOOL", "arguments": {...}}}

Give null for an optional argument that you do not need. These are the tools:
"""


def constrained_request(messages: list[Message], tools: list[Schema]) -> dict[str, Any]:
    """What takes the place of `messages` and `tools` in a request."""
    functions = [tool["function"] for tool in tools]
    # A server enforces the schema without showing it to the model, so the tools are described as well.
    system = messages[0]["content"] + _INSTRUCTIONS + "".join(f"\n{json.dumps(function)}" for function in functions)
    # The choice of tool is a level down, since OpenAI refuses `anyOf` at the top.
    calls = [
        _closed({"name": {"type": "string", "enum": [function["name"]]}, "arguments": _strict(function["parameters"])})
        for function in functions
    ]
    schema = _closed({"thought": {"type": "string"}, "call": {"anyOf": calls}})
    return {
        "messages": [{"role": "system", "content": system}, *_plain_turns(messages[1:])],
        "response_format": {"type": "json_schema", "json_schema": {"name": "step", "strict": True, "schema": schema}},
    }


def _plain_turns(messages: list[Message]) -> list[Message]:
    """User and assistant in strict alternation, which many chat templates insist on."""
    turns: list[Message] = []
    for message in messages:
        if message["role"] == "assistant":
            turn = {name: value for name, value in message.items() if name not in ("tool_calls", LAYOUT)}
            turns.append(turn | {"content": message["content"] or _as_text(message["tool_calls"])})
        elif turns and turns[-1]["role"] == "user":
            turns[-1]["content"] += f"\n\n{message['content']}"
        else:
            turns.append({"role": "user", "content": message["content"]})
    return turns


def _as_text(calls: list[Message]) -> str:
    """For a server that took the reply for calls of its own, and left no text."""
    functions = (call["function"] for call in calls)
    return "\n".join(
        json.dumps({"call": {"name": function["name"], "arguments": json.loads(function["arguments"])}})
        for function in functions
    )


def _strict(schema: Schema) -> Schema:
    """A strict schema requires every field, so one that is optional may be null instead."""
    if "properties" in schema:
        required = schema.get("required", ())
        fields = {name: _strict(field) for name, field in schema["properties"].items()}
        return _closed({name: field if name in required else _or_null(field) for name, field in fields.items()})
    if "items" in schema:
        return {"type": "array", "items": _strict(schema["items"])}
    return {key: schema[key] for key in ("type", "enum") if key in schema}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
