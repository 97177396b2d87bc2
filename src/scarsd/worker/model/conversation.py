"""The messages that a model is sent. They only grow, so that a prompt cache holds, until they must shrink."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

# In litellm's format, and untyped on purpose: a provider rejects a history that lacks a field it once sent.
Message = dict[str, Any]
ContentBlock = dict[str, Any]  # One block of a reply in Claude's own form. Only its type and its text are read.

# Claude may think before any call of a reply, and rejects a history in which a block has moved. litellm's message has
# one list for the thinking and one for the calls, so their order is kept in this field, which is never sent.
LAYOUT = "layout"
# The brief's pictures, as bytes. They join its content only as it is sent, so that all else can treat that as text.
PICTURES = "pictures"
_THINKING = ("thinking_blocks", "reasoning_content", "reasoning_details", LAYOUT)
_KEPT_OF_OLD_OUTPUT = 200
_SHRUNK = "\n[The rest of this old output was dropped to save room. Make the call again if you need it.]"


class Conversation:
    def __init__(self, system: str, brief: str, pictures: Sequence[bytes] = ()) -> None:
        self.messages: list[Message] = [{"role": "system", "content": system}, {"role": "user", "content": brief}]
        if pictures:
            self.messages[1][PICTURES] = pictures

    @property
    def has_replies(self) -> bool:
        return len(self.messages) > 2

    def add_reply(self, message: Message) -> None:
        self.messages.append(message)

    def add_output(self, call_id: str, text: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": text})

    def tell(self, text: str) -> None:
        """Add a message from scarsd to the model."""
        if self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": f"[scarsd] {text}"})
        else:
            self.messages[-1]["content"] += f"\n\n[scarsd] {text}"

    def shrink(self, *, spare_latest: bool) -> int:
        """Cut the older half of the tool output at once, as each cut voids the cache. Returns the characters cut."""
        outputs = [message for message in self.messages if message["role"] == "tool"]
        candidates = outputs[:-1] if spare_latest else outputs
        long = [message for message in candidates if len(message["content"]) > _KEPT_OF_OLD_OUTPUT + len(_SHRUNK)]
        cuttable = [len(message["content"]) - _KEPT_OF_OLD_OUTPUT - len(_SHRUNK) for message in long]
        freed = 0
        for message, cut in zip(long, cuttable, strict=True):
            if freed >= sum(cuttable) / 2:
                break
            message["content"] = message["content"][:_KEPT_OF_OLD_OUTPUT] + _SHRUNK
            freed += cut
        return freed

    def drop_pictures(self) -> bool:
        """Remove the brief's pictures, and return whether there were any."""
        if dropped := bool(self.messages[1].pop(PICTURES, None)):
            self.messages[1]["content"] += "\n\n[scarsd] The provider refused the pictures, so none is shown after all."
        return dropped

    def drop_thinking(self) -> bool:
        """Remove all thinking, and return whether there was any. Shrinking voids Claude's signatures on it."""
        dropped = False
        for message in self.messages:
            for fields in (message, message.get("provider_specific_fields", {})):
                for name in _THINKING:
                    dropped |= fields.pop(name, None) is not None
        return dropped


def record_layout(message: Message, blocks: Iterable[ContentBlock]) -> None:
    """Divide the reply into groups, each in the order in which litellm sends a message: thinking, text, calls."""
    if not (message.get("thinking_blocks") and message.get("tool_calls")):
        return
    groups: list[dict[str, Any]] = [{"thinking": 0, "text": "", "calls": 0}]
    for block in blocks:
        is_thinking, text = "thinking" in block["type"], block.get("text", "")
        if (is_thinking and groups[-1]["text"]) or ((is_thinking or text) and groups[-1]["calls"]):
            groups.append({"thinking": 0, "text": "", "calls": 0})
        groups[-1]["text"] += text
        if is_thinking:
            groups[-1]["thinking"] += 1
        elif block["type"] == "tool_use":
            groups[-1]["calls"] += 1
    counts = [sum(group[kind] for group in groups) for kind in ("thinking", "calls")]
    if len(groups) > 1 and counts == [len(message["thinking_blocks"]), len(message["tool_calls"])]:
        message[LAYOUT] = groups


def split_by_layout(message: Message) -> list[Message]:
    """Return one message for each group of a reply. litellm joins them into one turn, in this order."""
    if LAYOUT not in message:
        return [message]
    thinking, calls = iter(message["thinking_blocks"]), iter(message["tool_calls"])
    return [
        {
            "role": "assistant",
            "thinking_blocks": list(islice(thinking, group["thinking"])) or None,
            "content": group["text"] if group["text"].strip() else None,
            "tool_calls": list(islice(calls, group["calls"])) or None,
        }
        for group in message[LAYOUT]
    ]
