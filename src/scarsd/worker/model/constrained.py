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
    """Build the arguments that take the place of `messages` and `tools` in a request."""
    functions = [tool["function"] for tool in tools]
    # A server enforces the schema without showing it to the model, so the tools are described as well.
    system = messages[0]["content"] + _INSTRUCTIONS + "".join(f"\n{json.dumps(function)}" for function in functions)
    # The choice of tool is a level down, since OpenAI refuses `anyOf` at the top.
    calls = [
        _closed_object({"name": {"type": "string", "enum": [each["name"]]}, "arguments": _strict(each["parameters"])})
        for each in functions
    ]
    schema = _closed_object({"thought": {"type": "string"}, "call": {"anyOf": calls}})
    return {
        "messages": [{"role": "system", "content": system}, *_plain_turns(messages[1:])],
        "response_format": {"type": "json_schema", "json_schema": {"name": "step", "strict": True, "schema": schema}},
    }


def _plain_turns(messages: list[Message]) -> list[Message]:
    """Make user and assistant alternate strictly, which many chat templates insist on."""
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
    """Write calls back as JSON text, for a server that parsed the reply into calls and left no text."""
    functions = (call["function"] for call in calls)
    return "\n".join(
        json.dumps({"call": {"name": function["name"], "arguments": json.loads(function["arguments"])}})
        for function in functions
    )


def _strict(schema: Schema) -> Schema:
    """A strict schema requires every field, so one that is optional may be null instead."""
    if "properties" in schema:
        fields = {name: _strict(field) for name, field in schema["properties"].items()}
        for name in fields.keys() - schema.get("required", ()):
            fields[name] = {"anyOf": [fields[name], {"type": "null"}]}
        return _closed_object(fields)
    if "items" in schema:
        return {"type": "array", "items": _strict(schema["items"])}
    return {key: schema[key] for key in ("type", "enum") if key in schema}


def _closed_object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
