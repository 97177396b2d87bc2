"""The coding agents whose own program can do a worker's job, in place of a model that scarsd calls."""

from dataclasses import dataclass

from pydantic import Field

from scarsd.contracts.base import Frozen


@dataclass(frozen=True)
class Program:
    name: str  # As the settings write it, alone or before a colon and a model.
    title: str
    command: str
    package: str
    sign_in: str


CLAUDE_CODE = Program("claude-code", "Claude Code", "claude", "@anthropic-ai/claude-code", "claude auth login")
CODEX = Program("codex", "Codex", "codex", "@openai/codex", "codex login")
PROGRAMS = {program.name: program for program in (CLAUDE_CODE, CODEX)}


class ProgramRun(Frozen):
    """The program that did a job."""

    name: str
    version: str
    models: tuple[str, ...] = Field(default=(), description="Those that answered, as the program reported them.")

    def __str__(self) -> str:
        title = f"{PROGRAMS[self.name].title if self.name in PROGRAMS else self.name} {self.version}"
        return f"{title}, with {' and '.join(self.models)}" if self.models else title
