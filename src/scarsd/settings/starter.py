"""Chooses the models for a repository's first `scarsd.toml`, and writes its text."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from shutil import which

from scarsd.contracts.programs import CLAUDE_CODE, CODEX, PROGRAMS, Program
from scarsd.contracts.settings import DEFAULT_USD, Role, Roles, Tests
from scarsd.settings.catalogue import key_variable


@dataclass(frozen=True)
class ProviderModels:
    """One provider's models: a quick one to plan and triage, an author, and a critic that is not the author."""

    provider: str
    quick: str
    author: str
    critic: str


PROVIDERS = (
    ProviderModels("anthropic", "claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"),
    ProviderModels("openai", "gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol"),
    ProviderModels("gemini", "gemini-3.8-flash", "gemini-3.8-flash", "gemini-3.1-pro-preview"),
    ProviderModels("xai", "grok-4.3", "grok-4.6", "grok-4.7"),
    ProviderModels("deepseek", "deepseek-v4-flash", "deepseek-v4-flash", "deepseek-v4-pro"),
    ProviderModels("mistral", "mistral-small-latest", "mistral-medium-latest", "mistral-large-latest"),
)
_ALONE = {
    CLAUDE_CODE: ("claude-code:sonnet", "claude-code:opus"),
    CODEX: ("codex:gpt-6.1-terra", "codex:gpt-6.2-sol"),
}


def available(environ: Mapping[str, str]) -> list[ProviderModels]:
    """Return the providers whose key is set."""
    return [each for each in PROVIDERS if environ.get(key_variable(each.provider) or "", "").strip()]


def choose_roles(providers: list[ProviderModels]) -> Roles:
    """Choose a model for each role. The critic comes from a second provider where there is one."""
    first = providers[0] if providers else PROVIDERS[0]
    second = providers[1] if len(providers) > 1 else first
    return Roles(
        archaeologist=(f"{first.provider}/{first.quick}",),
        tdd=(f"{first.provider}/{first.author}",),
        critic=(f"{second.provider}/{second.critic}",),
        triage=(f"{first.provider}/{first.quick}",),
    )


def installed() -> list[Program]:
    return [program for program in PROGRAMS.values() if which(program.command)]


def choose_programs(programs: list[Program]) -> Roles:
    """Have one vendor's agent review the other's work. An agent that is alone is given two of its models."""
    author, critic = _ALONE[programs[0]] if len(programs) == 1 else (program.name for program in programs[:2])
    return Roles(archaeologist=(author,), tdd=(author,), critic=(critic,), triage=(author,))


def runners(tests: Tests) -> str:
    return ", ".join(f"{each.runner} in {each.folder}/" if each.folder else str(each.runner) for each in tests.each)


def render(roles: Roles, tests: Tests | None) -> str:
    """Return the file's text. `tests` is what was detected, if anything was."""
    chosen = [
        f"{role} = {json.dumps(pool[0] if len(pool) == 1 else pool)}" for role in Role if (pool := getattr(roles, role))
    ]
    if tests is None:
        testing = [
            "# No test runner was detected. Give a command that writes JUnit XML to {junit}.",
            '# command = "python -m pytest --junitxml={junit}"',
        ]
    elif tests.suites:
        folders = ", ".join(
            f'{{ folder = {json.dumps(each.folder, ensure_ascii=False)}, runner = "{each.runner}" }}'
            for each in tests.suites
        )
        testing = [
            f"# Detected: {runners(tests)}. They are detected again in each checkout, unless you list them.",
            f"# suites = [{folders}]",
        ]
    else:
        testing = [
            f"# Detected: {tests.runner}. It is detected again in each checkout, unless you set the command.",
            f"# command = {json.dumps(tests.command, ensure_ascii=False)}",
        ]
    lines = [
        "# Settings for scarsd. `scarsd doctor` checks them. Keys belong in the environment, never here.",
        "",
        "[roles]",
        "# litellm ids, claude-code, codex, or names from [models]. A list is a pool.",
        "# The critic must not be the tdd model.",
        *(chosen or ["# Your own settings file chooses the models. What is set here overrides it."]),
        "",
        "# A model on your own server, to name in [roles] as local:",
        "# [models.local]",
        '# id = "openai/my-model"',
        '# api_base = "http://127.0.0.1:8080/v1"',
        "",
        "[tests]",
        *testing,
        "",
        "[budget]",
        f"# A ticket stops when it has cost this many dollars. The default is {DEFAULT_USD:g}.",
        "# usd = 5.0",
    ]
    return "\n".join(lines) + "\n"
