"""Codex, through its app server.

`codex exec --json` would not do: it names no model, counts tokens only when a whole turn has ended, and cannot be
told to go on after a reply in prose.
"""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Literal

from scarsd import __version__
from scarsd.contracts.pictures import media_type
from scarsd.contracts.programs import CODEX
from scarsd.worker.model.replies import parse_json
from scarsd.worker.programs.session import Heard, Session
from scarsd.worker.programs.tool_server import NAME, TOKEN_VARIABLE, Json

_NAMESPACE = f"mcp__{NAME}"
_KEY_VARIABLE = "SCARSD_MODEL_KEY"
# Every other feature is turned off, so that a tool which a later version adds is off too.
_NEEDED_FEATURES = re.compile(r"auth|proxy")
# A model's entry in the catalogue turns tools on whatever the features say, sub-agents among them.
_WITHOUT_TOOLS: Json = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "supports_search_tool": False,
    "tool_mode": None,
}
_CONFIG: Json = {
    "notify": [],
    "web_search": "disabled",
    "tools": {"experimental_request_user_input": {"enabled": False}, "update_plan": {"enabled": False}},
    "skills": {"include_instructions": False},
    "project_doc_max_bytes": 0,
    "tool_output_token_limit": 1_000_000,  # scarsd limits an output's size itself.
    "include_environment_context": False,
    "include_permissions_instructions": False,
}
_THREAD: Json = {
    "ephemeral": True,
    "environments": [],  # No shell, and no files.
    "sandbox": "read-only",
    "approvalPolicy": "never",
    "developerInstructions": "",
    "experimentalRawEvents": True,  # Each call and each reply's tokens, before the tools have run.
}
_CAUSES: dict[Literal["login", "plan", "model"], str] = {
    "login": r"unauthorized|\b401\b",
    "plan": r"(usage|Spend)LimitExceeded",
    "model": r"modelNotFound",
}


class Codex(Session):
    program = CODEX
    id_field = "callId"
    harmless_tools = frozenset({"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"})

    def start(self) -> None:
        rows = [line.split() for line in self.output_of("features", "list").splitlines()]
        enabled = [row[0] for row in rows if row[-1:] == ["true"] and "removed" not in row]
        models = [model | _WITHOUT_TOOLS for model in json.loads(self.output_of("debug", "models"))["models"]]
        (catalogue := self.folder / "models.json").write_text(json.dumps({"models": models}))
        provider = self._provider()
        self.launch(
            "app-server",
            "--config=analytics.enabled=false",  # They would be sent with the login, even from a rehearsal.
            f"--config=model_catalog_json={json.dumps(str(catalogue), ensure_ascii=False)}",
            *(f"--disable={name}" for name in enabled if not _NEEDED_FEATURES.search(name)),
        )
        client = {"name": "scarsd", "version": __version__}
        self._ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self.send({"method": "initialized"})
        config = _CONFIG | provider | {"mcp_servers": self._servers()}
        if effort := self.settings.params.get("reasoning_effort"):
            config["model_reasoning_effort"] = effort
        chosen = {"model": self.settings.program_model, "baseInstructions": self.instructions, "config": config}
        started = self._ask("thread/start", **_THREAD, **chosen)
        self._thread, self.version = started["thread"]["id"], started["thread"]["cliVersion"]
        self.model = self._answering = started["model"]
        self.notes += [f"Codex adds your {path} to the instructions." for path in started["instructionSources"]]

    def say(self, text: str, pictures: Sequence[bytes] = ()) -> None:
        addresses = (f"data:{media_type(each)};base64,{b64encode(each).decode()}" for each in pictures)
        content = [
            *({"type": "input_image", "image_url": each} for each in addresses),
            {"type": "input_text", "text": text},
        ]
        # Not as the turn's input, in which `$name` would load one of the user's skills.
        self._ask(
            "thread/inject_items",
            threadId=self._thread,
            items=[{"type": "message", "role": "user", "content": content}],
        )
        self.send({"id": "turn", "method": "turn/start", "params": {"threadId": self._thread, "input": []}})

    def hear(self, event: Json, heard: Heard) -> None:
        match event.get("method"), event.get("params", event):
            case "rawResponseItem/completed", {"item": item}:
                _add_item(item, heard)
            case "item/completed", {"item": {"type": "contextCompaction"}}:
                heard.summarised = True
            case "model/rerouted", {"toModel": model}:
                self._answering = model
            case "rawResponse/completed", {"usage": usage}:
                heard.tokens += usage["totalTokens"] if usage else 0
                heard.model, heard.ended = self._answering, "reply"
            case "error", {"willRetry": True, "error": error}:
                self.notes.append(f"Codex is trying again, after: {error.get('additionalDetails') or error['message']}")
            case ("turn/completed", {"turn": {"error": dict(error)}}) | (None, {"error": error}):
                kind = f"{error.get('codexErrorInfo')} {error['message']}"
                self.fail(error["message"], next((name for name in _CAUSES if re.search(_CAUSES[name], kind)), None))
            case "turn/completed", _:
                heard.ended = "turn"
            case str(method), _ if "id" in event:
                self.refuse(f"it asked for a person's answer ({method})")

    def _provider(self) -> Json:
        """A provider of scarsd's making is sent only its own key, and never the login."""
        if not (key := self.keys.for_provider()):
            return {}
        self.env[_KEY_VARIABLE] = key
        provider = {"name": NAME, "env_key": _KEY_VARIABLE}
        provider |= {"base_url": self.settings.api_base} if self.settings.api_base else {}
        return {"model_provider": NAME, "model_providers": {NAME: provider}}

    def _servers(self) -> Json:
        theirs = self._ask("config/read")["config"].get("mcp_servers") or {}
        ours = {
            "url": self.server.url,
            "bearer_token_env_var": TOKEN_VARIABLE,
            "required": True,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": 7 * 86_400,  # scarsd limits a command's time itself.
        }
        return {name: {"enabled": False} for name in theirs} | {NAME: ours}

    def _ask(self, method: str, **params: object) -> Json:
        self.send({"id": method, "method": method, "params": params})
        while (event := self.receive_at_start()).get("id") != method:
            pass
        if "error" in event:
            self.refuse(f"it answered {method} with: {self.gist(event['error']['message'])}")
        return dict(event["result"])


def _add_item(item: Json, heard: Heard) -> None:
    match item:
        case {"type": "message", "role": "assistant", "content": parts}:
            heard.text += "".join(part.get("text", "") for part in parts)
        case {"type": "reasoning", "summary": parts}:
            heard.reasoning += "\n".join(part["text"] for part in parts)
        case {"type": "function_call" | "custom_tool_call", "call_id": call_id, "name": name}:
            arguments = parse_json(item.get("arguments") or "{}")
            heard.add_call(call_id, name, arguments, is_ours=item.get("namespace") == _NAMESPACE)
