"""Gemini's generateContent, with the thought signatures that Gemini 3 insists on."""

import base64
import json

from tests.support.providers.strict import StrictServer, called, only, pieces, require, said, schemas_in, sign

_KEYWORDS = ("type", "format", "title", "description", "nullable", "enum", "items", "properties", "required", "anyOf")
_KEYWORDS += ("minItems", "maxItems", "minLength", "maxLength", "minimum", "maximum", "default", "propertyOrdering")
_STATUSES = {401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
_FINISHES = {"length": "MAX_TOKENS", "content_filter": "SAFETY", "stop": "STOP", "tool_calls": "STOP"}
# What a client may send with a call that the model did not make.
_UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()


def _camel(fields):
    """The service takes a field's name in either case."""
    return {name[0] + name.title().replace("_", "")[1:] if "_" in name else name: fields[name] for name in fields}


def _functions(body):
    return [_camel(function) for tool in body["tools"] for function in _camel(tool)["functionDeclarations"]]


def _parts(content, kind):
    return [part for part in map(_camel, content["parts"]) if kind in part]


class GenerateContent(StrictServer):
    model_id = "gemini/gemini-3.1-pro-preview"
    path = r"/v1beta/models/[\w.-]+:(generateContent|streamGenerateContent\?alt=sse)"
    base_path = "/v1beta"
    key_header = "x-goog-api-key"

    def __init__(self, script=None, *, key):
        super().__init__(script, key=key)
        self._signed = set()

    def check(self, body):
        for function in _functions(body):
            for schema in schemas_in(function.get("parameters", {})):
                only(schema, _KEYWORDS, "function_declarations.parameters")
                kind = schema.get("type", "").lower()
                require(kind != "array" or "items" in schema, "items: missing field")
                require(kind != "object" or schema.get("properties"), "properties: should be non-empty for OBJECT")
                require("enum" not in schema or kind == "string", "enum: only allowed for STRING type")
        asked = []
        for at, content in enumerate(body["contents"]):
            require(content["parts"], "contents.parts must not be empty")
            answered = [part["functionResponse"]["name"] for part in _parts(content, "functionResponse")]
            require(answered == asked, "A function response turn must match the function call turn before it")
            calls = _parts(content, "functionCall")
            asked = [part["functionCall"]["name"] for part in calls]
            if calls:
                signature = calls[0].get("thoughtSignature")
                require(signature, "Function call is missing a thought_signature in functionCall parts")
                # The service takes the stand-in anywhere. Here it may not hide the loss of a real signature.
                expected = sign(at) if at in self._signed else _UNSIGNED
                require(signature == expected, "Corrupted thought signature")
        require(not asked, "A function call turn must be followed by a function response turn")

    def read(self, body):
        messages = []
        for content in body["contents"]:
            if content["role"] == "model":
                messages.append(called([]))
                continue
            messages += [said("user", part["text"]) for part in _parts(content, "text")]
            for part in _parts(content, "functionResponse"):
                messages.append(said("user", part["functionResponse"]["response"]["content"]))
        return [function["name"] for function in _functions(body)], messages

    def write(self, body, choice):
        message, at = choice["message"], len(body["contents"])
        calls = [
            {"functionCall": {"name": call["function"]["name"], "args": json.loads(call["function"]["arguments"])}}
            for call in message.get("tool_calls", ())
        ]
        self._signed.discard(at)
        if calls:
            calls[0]["thoughtSignature"] = sign(at)  # Of parallel calls, only the first is signed.
            self._signed.add(at)
        parts = [{"text": message["content"]}] * bool(message["content"]) + calls
        candidate = {"finishReason": _FINISHES.get(choice["finish_reason"], choice["finish_reason"])}
        if parts:
            candidate["content"] = {"role": "model", "parts": parts}
        elif candidate["finishReason"] == "STOP":
            candidate["finishReason"] = "MALFORMED_FUNCTION_CALL"
        usage = {"promptTokenCount": self.count(body), "candidatesTokenCount": 10, "thoughtsTokenCount": 90}
        reply = {"usageMetadata": usage | {"totalTokenCount": sum(usage.values())}}
        if choice["finish_reason"] == "blocked":  # The prompt itself, so there is no candidate.
            return reply | {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        return reply | {"candidates": [candidate]}

    def wants_stream(self, path, body):
        return "stream" in path

    def events(self, body, reply):
        """Text comes in pieces, and each call whole. The last event has the last part and the reason."""
        parts = []
        for candidate in reply.get("candidates", ()):
            for part in candidate.get("content", {}).get("parts", ()):
                parts += [{"text": piece} for piece in pieces(part["text"])] if "text" in part else [part]
        so_far = {"promptTokenCount": reply["usageMetadata"]["promptTokenCount"]}
        for part in parts[:-1]:
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": so_far}
        if parts:
            reply["candidates"][0]["content"]["parts"] = parts[-1:]
        yield reply

    def error(self, fault):
        error = {
            "code": fault.status,
            "message": fault.message,
            "status": _STATUSES.get(fault.status, "INVALID_ARGUMENT"),
        }
        return {"error": error}
