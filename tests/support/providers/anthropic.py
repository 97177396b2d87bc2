"""Anthropic's Messages API, with thinking that is signed together with all before it, and with its prompt cache."""

import json

from tests.support.providers.strict import TOOL_NAME, StrictServer, called, only, pieces, require, said, sign

_FIELDS = {
    "text": ("text", "citations", "cache_control"),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input", "cache_control"),
    "tool_result": ("tool_use_id", "content", "is_error", "cache_control"),
}
_ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
_STOPS = {"tool_calls": "tool_use", "length": "max_tokens", "stop": "end_turn", "content_filter": "refusal"}
_LOOKBACK = 20


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _flat(body, messages):
    """Every block, in the order in which the service reads them."""
    return [*body["tools"], *_blocks(body.get("system", [])), *(b for m in messages for b in _blocks(m["content"]))]


def _unmarked(blocks):
    return [{name: value for name, value in block.items() if name != "cache_control"} for block in blocks]


def _thinking(body, messages):
    """What the model thinks after these messages. A block with no text is whole all the same."""
    prefix = [block for block in _unmarked(_flat(body, messages)) if "thinking" not in block.get("type", "")]
    return [
        {"type": "thinking", "thinking": "Hmm.", "signature": sign(prefix, 0)},
        {"type": "redacted_thinking", "data": sign(prefix, 1)},
        {"type": "thinking", "thinking": "", "signature": sign(prefix, 2)},
    ]


def _layout(blocks):
    return [block["type"] for block in blocks]


def _block_events(block):
    match block:
        case {"type": "text", "text": text}:
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(text)]
        case {"type": "thinking", "thinking": text, "signature": signature}:
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(text)]
            deltas.append({"type": "signature_delta", "signature": signature})
        case {"type": "tool_use", "input": given}:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ("", *pieces(json.dumps(given)))]
        case _:
            empty, deltas = {}, []
    yield {"type": "content_block_start", "content_block": block | empty}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


class Messages(StrictServer):
    model_id = "anthropic/claude-sonnet-5-5"
    path = "/v1/messages"
    base_path = ""
    key_header = "x-api-key"

    def __init__(self, script=None, *, key):
        super().__init__(script, key=key)
        self.usages = []
        self._cached = set()
        self._issued = {}  # Each reply's blocks, by the id of its last call.
        self.has_refused_thinking = False

    def check(self, body):
        require("max_tokens" in body, "max_tokens: Field required")
        for tool in body["tools"]:
            require(TOOL_NAME.fullmatch(tool["name"]), "tools.name: String should match pattern")
            schema = tool["input_schema"]
            require(schema["type"] == "object" and not {"oneOf", "allOf", "anyOf"} & set(schema), "Bad input_schema")
        messages, asked, used = body["messages"], [], []
        require(sum("cache_control" in block for block in _flat(body, messages)) <= 4, "More than 4 cache_control")
        require(messages[-1]["role"] == "user", "The conversation must end with a user message")
        for at, message in enumerate(messages):
            only(message, ("role", "content"), f"messages.{at}")
            blocks = _blocks(message["content"])
            require(blocks, f"messages.{at}: all messages must have non-empty content")
            for block in blocks:
                only(block, ("type", *_FIELDS[block["type"]]), f"messages.{at}.content")
                require(block["type"] != "text" or block["text"].strip(), "text content blocks must be non-empty")
            answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(set(answers) <= set(asked), "unexpected `tool_use_id` found in `tool_result` blocks")
            leading = [block.get("tool_use_id") for block in blocks[: len(asked)]]
            require(set(leading) == set(asked), "`tool_use` ids were found without `tool_result` blocks after")
            calls = [block for block in blocks if block["type"] == "tool_use"]
            require(all(isinstance(call["input"], dict) for call in calls), "input: should be a valid dictionary")
            asked = [call["id"] for call in calls]
            used += asked
            if message["role"] == "assistant":
                self._check_thinking(at, blocks, _thinking(body, messages[:at]))
        require(len(set(used)) == len(used), "`tool_use` ids must be unique")

    def _check_thinking(self, at, blocks, issued):
        if blocks[: len(issued)] == issued:
            whole = next((self._issued[block["id"]] for block in blocks if block.get("id") in self._issued), None)
            if whole:
                thoughts = [[block for block in each if "thinking" in block["type"]] for each in (blocks, whole)]
                in_place = _layout(blocks) == _layout(whole) and thoughts[0] == thoughts[1]
                require(in_place, "`thinking` blocks cannot be modified")
            return
        if not any("thinking" in block["type"] for block in blocks):
            # Older models refuse this, and it costs the newer their reasoning. So it is allowed only as a remedy.
            require(self.has_refused_thinking, f"messages.{at}.content.0: Expected `thinking` or `redacted_thinking`")
            return
        kinds = [block["type"] for block in blocks[: len(issued)]]
        require(kinds == [block["type"] for block in issued], "`thinking` blocks cannot be modified")
        self.has_refused_thinking = True
        bound = "The block is bound to a different conversation."
        require(False, f"messages.{at}.content.0: Invalid `signature` in `thinking` block. {bound}")

    def read(self, body):
        messages = []
        for message in body["messages"]:
            blocks = _blocks(message["content"])
            if message["role"] == "assistant":
                messages.append(called(block["id"] for block in blocks if block["type"] == "tool_use"))
            else:
                messages += [said("user", block.get("text") or block["content"]) for block in blocks]
        return [tool["name"] for tool in body["tools"]], messages

    def write(self, body, choice):
        message, content = choice["message"], _thinking(body, body["messages"])
        content += [{"type": "text", "text": message["content"]}] if message["content"] else []
        for at, call in enumerate(message.get("tool_calls", ())):
            if at % 2 == 0 and (at or message["content"]):  # A progress update may come before any call.
                content.append({"type": "thinking", "thinking": f"Call {at}.", "signature": sign(call["id"])})
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            content.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
        self.usages.append(self._use_cache(body) | {"output_tokens": self.count(content)})
        if "id" in content[-1]:
            self._issued[content[-1]["id"]] = content
        stop = {"stop_reason": _STOPS[choice["finish_reason"]]}
        if stop["stop_reason"] == "refusal":
            stop["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}
        fixed = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
        return fixed | stop | {"content": content, "usage": self.usages[-1]}

    def events(self, body, reply):
        stop = {name: reply[name] for name in ("stop_reason", "stop_details") if name in reply}
        begun = dict.fromkeys(stop) | {"content": [], "usage": reply["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": reply | begun}
        yield {"type": "ping"}
        for index, block in enumerate(reply["content"]):
            yield from (event | {"index": index} for event in _block_events(block))
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply["usage"]["output_tokens"]}}
        yield {"type": "message_stop"}

    def _use_cache(self, body):
        """A prefix is kept only up to a marker, and looked for only a few blocks back from one."""
        marked = _flat(body, body["messages"])
        blocks, ends = _unmarked(marked), [at + 1 for at, block in enumerate(marked) if "cache_control" in block]
        near = {end - back for end in ends for back in range(min(_LOOKBACK, end))}
        hit = max((end for end in near if sign(blocks[:end]) in self._cached), default=0)
        self._cached |= {sign(blocks[:end]) for end in ends}
        read, kept, whole = (sum(map(self.count, blocks[:end])) for end in (hit, max(ends, default=0), len(blocks)))
        return {
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": kept - read,
            "input_tokens": whole - kept,
        }

    def error(self, fault):
        kind = _ERRORS.get(fault.status, "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": fault.message}}
