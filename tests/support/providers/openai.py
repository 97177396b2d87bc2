"""OpenAI's two formats. litellm sends its newer models' tool calls to Responses, and all else to Chat Completions."""

import json

from tests.support.providers.strict import (
    TOOL_NAME,
    StrictServer,
    called,
    only,
    pieces,
    require,
    said,
    schemas_in,
    sign,
)


def _check_strict(schema):
    require(schema.get("type") == "object" and "anyOf" not in schema, "The root of a schema must be an object")
    for each in schemas_in(schema):
        require(not {"allOf", "oneOf", "not"} & set(each), "A strict schema has an unsupported keyword")
        if each.get("type") == "object":
            require(each.get("additionalProperties") is False, "additionalProperties must be false")
            require(set(each.get("required", ())) == set(each["properties"]), "Every field must be required")


def _check_function(function):
    require(TOOL_NAME.fullmatch(function["name"]), "A function's name does not match the pattern")
    require(function["parameters"].get("type") == "object", "Parameters must be an object")
    arrays = [each for each in schemas_in(function["parameters"]) if each.get("type") == "array"]
    require(all("items" in each for each in arrays), "An array schema is missing items")
    if function.get("strict"):
        _check_strict(function["parameters"])


class _OpenAI(StrictServer):
    key_header = "authorization"

    def error(self, fault):
        return {"error": {"message": fault.message, "type": fault.code, "param": None, "code": fault.code}}


class ChatCompletions(_OpenAI):
    model_id = "openai/gpt-4.1"
    path = "/v1/chat/completions"

    def check(self, body):
        require(body.get("stream") or "stream_options" not in body, "stream_options is only allowed with stream")
        for tool in body.get("tools", ()):
            _check_function(tool["function"])
        if wanted := body.get("response_format", {}).get("json_schema"):
            _check_strict(wanted["schema"])
        unanswered = []
        for message in body["messages"]:
            require("cache_control" not in message, "Unknown parameter: cache_control")
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "A tool message must answer a preceding tool call")
                unanswered.remove(message["tool_call_id"])
                continue
            require(not unanswered, f"These tool calls have no response: {unanswered}")
            calls = message.get("tool_calls")
            require(calls != [], "tool_calls is an empty array")
            require(calls or message.get("content") is not None, "content: expected a string, got null")
            unanswered = [call["id"] for call in calls or ()]
            require(len(set(unanswered)) == len(unanswered), "Duplicate value for tool_call_id")
            require(all(TOOL_NAME.fullmatch(call["function"]["name"]) for call in calls or ()), "Invalid function name")
        require(not unanswered, f"These tool calls have no response: {unanswered}")

    def read(self, body):
        if wanted := body.get("response_format"):
            choices = wanted["json_schema"]["schema"]["properties"]["call"]["anyOf"]
            return [each["properties"]["name"]["enum"][0] for each in choices], body["messages"]
        return [tool["function"]["name"] for tool in body["tools"]], body["messages"]

    def write(self, body, choice):
        usage = {"prompt_tokens": self.count(body), "completion_tokens": self.count(choice)}
        usage["total_tokens"] = sum(usage.values())
        return {"id": "1", "object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}

    def events(self, body, reply):
        (choice,) = reply["choices"]
        message, deltas = choice["message"], [{"role": "assistant", "content": ""}]
        for field in ("reasoning_content", "content", "refusal"):
            deltas += [{field: piece} for piece in pieces(message.get(field) or "")]
        deltas += [{"reasoning_details": [detail]} for detail in message.get("reasoning_details", ())]
        for index, call in enumerate(message.get("tool_calls", ())):
            parts = [call | {"function": call["function"] | {"arguments": ""}}]
            parts += [{"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"])]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": reply["model"]}
        for delta in deltas:
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if body.get("stream_options", {}).get("include_usage"):
            yield chunk | {"choices": [], "usage": reply["usage"]}
        yield "[DONE]"


class Responses(_OpenAI):
    model_id = "openai/responses/gpt-6.2-sol"
    path = "/v1/responses"

    def check(self, body):
        for tool in body["tools"]:
            _check_function(tool)
            # The service would make such a schema strict, and the model would have to fill every optional field.
            require(tool.get("strict") is not None, "This server takes no tool that leaves `strict` open")
        calls, outputs, reasoning = [], [], None
        for item in body["input"]:
            match item.get("type", "message"):
                case "reasoning":
                    require(item.get("encrypted_content") == sign(item["id"]), "Encrypted content is not valid")
                    reasoning = item["id"]
                case "function_call":
                    require(TOOL_NAME.fullmatch(item["name"]), "Invalid function name")
                    # The service insists on this only where the call carries its item's id. This server always does.
                    issued = item["call_id"].startswith("call_")
                    require(not issued or reasoning == _reasoning_id(item["call_id"]), "A call lacks its reasoning")
                    calls.append(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in calls, "No tool call found for a function call output")
                    outputs.append(item["call_id"])
                case _:
                    only(item, ("type", "role", "content", "id", "status", "phase"), "input")
        require(sorted(calls) == sorted(outputs), "No tool output found for a function call")

    def read(self, body):
        messages, replying = [], False
        for item in body["input"]:
            if item.get("type") == "function_call_output" or item.get("role") == "user":
                content = item.get("output") or item["content"]
                messages.append(said("user", content))
                replying = False
            elif item.get("role") != "system":
                messages += [] if replying else [called([])]
                messages[-1]["tool_calls"] += [{"id": item["call_id"]}] if "call_id" in item else []
                replying = True
        return [tool["name"] for tool in body["tools"]], messages

    def write(self, body, choice):
        text, calls = choice["message"]["content"], choice["message"].get("tool_calls", [])
        name = _reasoning_id(calls[0]["id"]) if calls else f"rs_{len(self.bodies)}"
        output = [{"type": "reasoning", "id": name, "summary": [], "encrypted_content": sign(name)}]
        content = [{"type": "output_text", "text": text, "annotations": []}] if text else []
        if refusal := choice["message"].get("refusal"):
            content.append({"type": "refusal", "refusal": refusal})
        if content:
            output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
        for call in calls:
            output.append(
                {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], **call["function"]}
            )
        usage = {"input_tokens": self.count(body), "output_tokens": len(json.dumps(output)) // 4}
        cut = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(choice["finish_reason"])
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": body["model"],
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": cut} if cut else None,
            "output": [item if item["type"] == "reasoning" else item | {"status": "completed"} for item in output],
            "usage": usage | {"total_tokens": sum(usage.values())},
        }

    def events(self, body, reply):
        begun = reply | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        events = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(reply["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        events.append({"type": f"response.{reply['status']}", "response": reply})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]


def _item_events(item):
    empty = {"function_call": {"arguments": ""}, "message": {"content": []}}.get(item["type"], {})
    yield {"type": "response.output_item.added", "item": item | empty}
    for piece in pieces(item.get("arguments", "")):
        yield {"type": "response.function_call_arguments.delta", "item_id": item["id"], "delta": piece}
    for index, part in enumerate(item.get("content", ())):
        place = {"item_id": item["id"], "content_index": index}
        for piece in pieces(part.get("text") or part["refusal"]):
            yield {"type": f"response.{part['type']}.delta", "delta": piece, **place}
    yield {"type": "response.output_item.done", "item": item}


def _reasoning_id(call_id):
    return f"rs_{call_id.rpartition('_')[0]}"
