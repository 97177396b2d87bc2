"""Shows a worker's tool call as a person would read it."""

from pydantic import JsonValue

from scarsd.contracts.transcript import Call


def action(call: Call) -> str:
    """Return the command that a call runs, or its tool and path."""
    if call.tool == "bash":
        prompt = "(base) $" if call.arguments.get("base") is True else "$"
        return f"{prompt} {call.arguments.get('command', '')}"
    return f"{call.tool} {call.arguments.get('path', '')}".strip()


def details(call: Call) -> dict[str, JsonValue]:
    """Return the arguments that `action` does not show."""
    shown = {"command"} if call.tool == "bash" else {"path"}
    if call.tool == "bash" and isinstance(call.arguments.get("base"), bool | None):
        shown.add("base")
    return {name: value for name, value in call.arguments.items() if name not in shown}
