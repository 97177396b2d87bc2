"""The messages that a model is sent. They only grow, so that a prompt cache holds, until they must shrink."""

from typing import Any

# In litellm's format, and untyped on purpose: a provider rejects a history that lacks a field it once sent.
Message = dict[str, Any]

LAYOUT = "layout"  # The one field of a message that is scarsd's own, and is never sent. See thinking.py.
_THINKING = ("thinking_blocks", "reasoning_content", "reasoning_details", LAYOUT)
_KEPT_OF_OLD_OUTPUT = 200
_SHRUNK = "\n[The rest of this old output was dropped to save room. Make the call again if you need it.]"


class Conversation:
    def __init__(self, system: str, brief: str) -> None:
        self.messages: list[Message] = [{"role": "system", "content": system}, {"role": "user", "content": brief}]

    @property
    def has_replies(self) -> bool:
        return len(self.messages) > 2

    def add_reply(self, message: Message) -> None:
        self.messages.append(message)

    def add_output(self, call_id: str, text: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call_id, "content": text})

    def tell(self, text: str) -> None:
        """Say something as scarsd."""
        if self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": f"[scarsd] {text}"})
        else:
            self.messages[-1]["content"] += f"\n\n[scarsd] {text}"

    def shrink(self, *, spare_latest: bool) -> int:
        """Cut the older half of the tool output, in one batch since each cut costs the cache. Counts the characters."""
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

    def drop_thinking(self) -> bool:
        """Claude signs its thinking together with all that came before it, so shrinking voids it. False if none."""
        dropped = False
        for message in self.messages:
            for fields in (message, message.get("provider_specific_fields", {})):
                for name in _THINKING:
                    dropped |= fields.pop(name, None) is not None
        return dropped
