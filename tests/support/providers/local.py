"""Servers that a user runs: Ollama, which cuts a long prompt in silence, and one whose chat template knows no tools."""

import json

from tests.support.providers.openai import ChatCompletions
from tests.support.providers.strict import StrictServer, called, require


class Ollama(StrictServer):
    model_id = "ollama_chat/qwen3-coder:30b"
    path = "/api/chat"
    base_path = ""
    key_header = "authorization"
    stream_type = "application/x-ndjson"

    def respond(self, path, body, headers):
        return (200, {"template": "{{ .Tools }}"}, {}) if path == "/api/show" else super().respond(path, body, headers)

    def check(self, body):
        calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
        require(all(isinstance(call["function"]["arguments"], dict) for call in calls), "cannot unmarshal string")

    def read(self, body):
        messages = [called([]) if message["role"] == "assistant" else message for message in body["messages"]]
        return [tool["function"]["name"] for tool in body["tools"]], messages

    def write(self, body, choice):
        cut = choice["finish_reason"] == "length"  # Ollama passes on only the calls that it parsed whole.
        functions = [] if cut else [call["function"] for call in choice["message"].get("tool_calls", ())]
        calls = [{"function": {**each, "arguments": json.loads(each["arguments"])}} for each in functions]
        message = {"role": "assistant", "content": choice["message"]["content"] or ""}
        return {
            "model": body["model"],
            "message": message | {"tool_calls": calls} if calls else message,
            "done": True,
            "done_reason": "length" if cut else "stop",
            "prompt_eval_count": min(self.count(body), body["options"].get("num_ctx", 4096)),
            "eval_count": self.count(calls),
        }

    def events(self, body, reply):
        yield {"model": reply["model"], "message": reply["message"], "done": False}
        yield reply | {"message": {"role": "assistant", "content": ""}}

    def frame(self, event):
        return json.dumps(event) + "\n"

    def error(self, fault):
        return {"error": fault.message}


class WithoutTools(ChatCompletions):
    """The model never sees `tools`. Under a `response_format`, the script's call comes as the JSON that it asks for."""

    model_id = "openai/small"

    def check(self, body):
        super().check(body)
        roles = [message["role"] for message in body["messages"][1:]]
        require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "Conversation roles must alternate", 500)

    def write(self, body, choice):
        message = choice["message"]
        calls = message.pop("tool_calls", ())
        if "response_format" not in body:
            message["content"] = "I have no tools."
        elif calls:
            name, arguments = calls[0]["function"]["name"], calls[0]["function"]["arguments"]
            message["content"] = f'{{"thought": "Next.", "call": {{"name": "{name}", "arguments": {arguments}}}}}'
        choice["finish_reason"] = choice["finish_reason"].replace("tool_calls", "stop")
        return super().write({"model": body["model"], "messages": body["messages"]}, choice)
