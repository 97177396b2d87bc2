"""Adds the hook to an agent's settings file, and keeps all else in it."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import read_file
from scarsd.hook.agents import Agent
from scarsd.settings.edit import rewrite
from scarsd.workspace.git.repository import Repository

_TIMEOUT_S = 600
# A person may have given it a path or a launcher, as in `uvx scarsd@latest hook`.
_OUR_COMMAND = re.compile(r"""(?<![\w-])scarsd(?:[@=]\S+)?["']?\s+hook(?![\w-])""")


def install(folder: Path, agent: Agent) -> tuple[Path, bool]:
    """Return the settings file, and whether it had to be changed."""
    path = Repository.discover(folder).root / agent.settings_file
    text = read_file(path, agent.settings_file) if path.exists() else ""
    try:
        edited = _with_hook(text, agent)
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"{agent.settings_file} was left as it is, because {_cause(error)}. Correct it and run init again, or add "
            f'this to the lists "{agent.start_event}" and "{agent.end_event}" under "hooks" by hand:\n'
            f"  {json.dumps(_group(agent))}"
        ) from None
    if edited != text:
        rewrite(path, edited)
    return path, edited != text


def _with_hook(text: str, agent: Agent) -> str:
    settings = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    hooks = settings.setdefault("hooks", {})
    if not isinstance(hooks, dict):
        raise ValueError('"hooks" is not an object')
    missing = [event for event in (agent.start_event, agent.end_event) if not _has_hook(hooks, event)]
    if not missing:
        return text
    for event in missing:
        hooks.setdefault(event, []).append(_group(agent))
    indent = re.search(r'(?m)^[ \t]+(?=")', text)
    edited = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False, allow_nan=False)
    return edited.encode(errors="backslashreplace").decode() + "\n"  # Half of a surrogate pair stays an escape.


def _group(agent: Agent) -> dict[str, object]:
    timeout = _TIMEOUT_S * agent.timeout_units_per_s
    return {"hooks": [{"type": "command", "command": agent.command, "timeout": timeout}]}


def _has_hook(hooks: dict[str, Any], event: str) -> bool:
    groups = hooks.get(event, [])
    if not isinstance(groups, list):
        raise ValueError(f'"hooks.{event}" is not a list')
    try:
        return any(_OUR_COMMAND.search(each.get("command", "")) for group in groups for each in group.get("hooks", []))
    except (AttributeError, TypeError):
        raise ValueError(f'"hooks.{event}" holds something other than groups of hooks') from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that comes twice, since writing the file again would drop one of its values."""
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"it has the key {json.dumps(repeated[0])} twice")
    return dict(pairs)


def _cause(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    if error.doc.startswith(("//", "/*"), error.pos):
        return f"line {error.lineno} has a comment, which would be lost"
    return f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg})"
