"""The coding agents that can run the hook, and how their settings differ."""

from dataclasses import dataclass
from enum import StrEnum


class AgentName(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"


@dataclass(frozen=True)
class Agent:
    settings_file: str
    next_step: str
    start_event: str = "UserPromptSubmit"
    end_event: str = "Stop"
    timeout_units_per_s: int = 1
    command: str = "scarsd hook"


AGENTS = {
    AgentName.CLAUDE: Agent(
        ".claude/settings.json", "start Claude Code in the repository's top folder. Its /hooks lists the hook."
    ),
    AgentName.CODEX: Agent(
        ".codex/hooks.json",
        "start Codex in the repository's top folder, and trust the hook in /hooks, or Codex skips it.",
    ),
    AgentName.GEMINI: Agent(
        ".gemini/settings.json",
        "start Gemini CLI in the repository's top folder, and trust it. Its /hooks lists the hook.",
        start_event="BeforeAgent",
        end_event="AfterAgent",
        timeout_units_per_s=1000,
        # Any failure but 1 can be a denial, which would refuse every prompt of a teammate who has no scarsd.
        # With `exec`, the signal at the time limit reaches scarsd and not only the shell.
        command="type scarsd >/dev/null || exit 1; exec scarsd hook",
    ),
}
START_EVENTS = {agent.start_event for agent in AGENTS.values()}
END_EVENTS = {agent.end_event for agent in AGENTS.values()}
# Claude Code writes the last of these in the middle of a turn, when a person grants a permission.
SETTINGS_FILES = [*(agent.settings_file for agent in AGENTS.values()), ".claude/settings.local.json"]
