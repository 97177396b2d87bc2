"""Keeping Claude's thinking where it was in a reply.

Claude may think before any call of a reply, and rejects a history in which a block has moved. litellm's message has
one list for the thinking and one for the calls, so the order is kept beside them, as the message's `layout`.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from scarsd.worker.model.conversation import LAYOUT, Message

# One block of a reply in Claude's own form. Only its type and its text are read.
Block = dict[str, Any]


def note_layout(message: Message, blocks: Iterable[Block]) -> None:
    """Divide the reply into groups, each in the order in which litellm sends a message: thinking, text, calls."""
    if not (message.get("thinking_blocks") and message.get("tool_calls")):
        return
    groups: list[dict[str, Any]] = [{"thinking": 0, "text": "", "calls": 0}]
    for block in blocks:
        is_thinking, text = "thinking" in block["type"], block.get("text", "")
        if (is_thinking and groups[-1]["text"]) or ((is_thinking or text) and groups[-1]["calls"]):
            groups.append({"thinking": 0, "text": "", "calls": 0})
        groups[-1]["thinking"] += is_thinking
        groups[-1]["text"] += text
        groups[-1]["calls"] += block["type"] == "tool_use"
    counts = [sum(group[kind] for group in groups) for kind in ("thinking", "calls")]
    is_complete = counts == [len(message["thinking_blocks"]), len(message["tool_calls"])]
    if is_complete and len(groups) > 1:
        message[LAYOUT] = groups


def in_place(message: Message) -> list[Message]:
    """One message for each group of a reply. litellm joins them into one turn, in this order."""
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
