"""Claude Code, in print mode with a stream of JSON each way."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Literal

from scarsd.contracts.pictures import media_type
from scarsd.contracts.programs import CLAUDE_CODE
from scarsd.worker.programs.session import Heard, Session
from scarsd.worker.programs.tool_server import NAME, TOKEN_VARIABLE, Json

_PREFIX = f"mcp__{NAME}__"
_KEY_VARIABLE = "ANTHROPIC_API_KEY"
_ARGUMENTS = (
    *("--print", "--verbose", "--include-partial-messages", "--no-session-persistence"),
    *("--input-format=stream-json", "--output-format=stream-json"),
    *("--tools=", "--strict-mcp-config", "--setting-sources=", "--disable-slash-commands", "--no-chrome"),
    *("--permission-mode=dontAsk", f"--allowed-tools=mcp__{NAME}"),
    # No other session of the user's may send it a message.
    "--settings=" + json.dumps({"disableAllHooks": True, "crossSessionInbound": "refuse"}),
)
_A_WEEK_MS = str(7 * 86_400_000)
_VARIABLES = {
    # Or `@path` in a ticket or a diff would send that file of this machine to the model.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",  # Only a stream says when a reply ends.
    "ENABLE_TOOL_SEARCH": "false",
    # scarsd limits a command's time, and its output's size, itself.
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    "MCP_TOOL_TIMEOUT": _A_WEEK_MS,
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": _A_WEEK_MS,
}
_LOGIN = r"CLAUDE_CODE_(OAUTH_|USE_|SKIP_\w+_AUTH).*|ANTHROPIC_(AUTH_TOKEN|CUSTOM_HEADERS)"
# What a Claude Code that runs scarsd has set must not make this one part of its session.
_INHERITED = rf"(?!{_LOGIN}|CLAUDE_CODE_(CLIENT_|CERT_))(CLAUDECODE|CLAUDE_CODE_.*)"
_CAUSES: dict[str, Literal["login", "plan", "model"]] = {
    "authentication_failed": "login",
    "oauth_org_not_allowed": "login",
    "billing_error": "plan",
    "usage_limit_reached": "plan",
    "model_not_found": "model",
}
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeCode(Session):
    program = CLAUDE_CODE
    id_field = "claudecode/toolUseId"
    _usage: dict[str, int]

    def start(self) -> None:
        settings, key = self.settings, self.keys.for_provider()
        unwanted = f"{_INHERITED}|{_LOGIN}" if key else _INHERITED
        self.env = {name: value for name, value in self.env.items() if not re.fullmatch(unwanted, name)} | _VARIABLES
        # Or each job leaves a folder of logs in the user's cache.
        self.env |= dict.fromkeys(("XDG_CACHE_HOME", "CLAUDE_CODE_TMPDIR"), str(self.folder))
        if key:  # With a folder of its own it finds no login, and so cannot send one to `api_base`.
            self.env |= {_KEY_VARIABLE: key, "CLAUDE_CONFIG_DIR": str(self.folder / "config")}
        elif settings.is_priced:  # The user says that a plan covers it, and no cap would count what a key is billed.
            self.env.pop(_KEY_VARIABLE, None)
        elif self.env.get(_KEY_VARIABLE):
            self.key_variable = _KEY_VARIABLE
            self.notes.append(f"Claude Code uses {_KEY_VARIABLE} in place of your plan, so that key is billed.")
        if settings.api_base:
            self.env["ANTHROPIC_BASE_URL"] = settings.api_base
        (prompt := self.folder / "prompt.md").write_text(self.instructions, encoding="utf-8")
        server = {"type": "http", "url": self.server.url, "headers": {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"}}
        chosen = {"model": settings.program_model, "effort": settings.params.get("reasoning_effort")}
        self.launch(
            *_ARGUMENTS,
            f"--system-prompt-file={prompt}",
            "--mcp-config=" + json.dumps({"mcpServers": {NAME: server}}),
            *(f"--{name}={value}" for name, value in chosen.items() if value),
        )
        self.version = self._ask("get_binary_version")["version"]
        self.model = self._ask("get_settings")["applied"]["model"]

    def say(self, text: str, pictures: Sequence[bytes] = ()) -> None:
        sources = ({"media_type": media_type(each), "data": b64encode(each).decode()} for each in pictures)
        images = [{"type": "image", "source": {"type": "base64", **source}} for source in sources]
        self.send({"type": "user", "message": {"role": "user", "content": [*images, {"type": "text", "text": text}]}})

    def hear(self, event: Json, heard: Heard) -> None:
        match event:
            case {"type": "system", "subtype": "init", "tools": tools}:
                if own := [name for name in tools if not name.startswith(_PREFIX)]:
                    self.refuse(f"these tools of its own are still on: {', '.join(own)}")
            case {"type": "system", "subtype": "api_retry", "error": error, "attempt": attempt}:
                if error in _CAUSES and attempt > 1:  # The first retry may renew the login. It would try for minutes.
                    self.fail(error.replace("_", " "), _CAUSES[error])
                self.notes.append(f"Claude Code is trying again, after: {error}")
            case {"type": "system", "subtype": "compact_boundary"}:
                heard.summarised = True
            case {"type": "assistant", "error": error, "message": {"content": blocks}}:
                said = " ".join(block.get("text", "") for block in blocks)
                if cause := _CAUSES.get(event.get("api_error", "")) or _CAUSES.get(error):
                    self.fail(said, cause)
                self.notes.append(f"Claude Code said: {said}")  # It may go on. If not, its result says so.
            case {"type": "assistant", "message": {"content": blocks}}:
                for block in blocks:
                    _add_block(block, heard)
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                heard.calls.clear()  # Any are from a reply that broke off, and which the program has dropped.
                heard.model, self._usage = message["model"], {}
                self._count(message["usage"], heard)
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": usage}}:
                self._count(usage, heard)
            case {"type": "stream_event", "event": {"type": "message_stop"}}:
                heard.ended = "reply"
            case {"type": "result", "is_error": True}:
                self.fail(event.get("result") or "; ".join(event.get("errors", ())), None)
            case {"type": "result"}:
                heard.ended = "turn"

    def _count(self, usage: Json, heard: Heard) -> None:
        """Each report on a reply holds totals, and may leave some out."""
        before = sum(self._usage.values())
        self._usage |= {name: usage[name] for name in _TOKENS if usage.get(name)}
        heard.tokens += sum(self._usage.values()) - before

    def _ask(self, question: str) -> Json:
        self.send({"type": "control_request", "request_id": question, "request": {"subtype": question}})
        while (event := self.receive_at_start()).get("type") != "control_response":
            pass
        return dict(event["response"]["response"])


def _add_block(block: Json, heard: Heard) -> None:
    heard.text += block.get("text", "")
    heard.reasoning += block.get("thinking", "")
    if block["type"] == "tool_use":
        name = block["name"]
        heard.add_call(block["id"], name.removeprefix(_PREFIX), block["input"], is_ours=name.startswith(_PREFIX))
