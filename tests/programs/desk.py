"""The vendors' own programs, each with a private home, a made-up key and a stand-in for its service."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.transcript import parse_line
from tests.programs.vendors import Anthropic, OpenAI
from tests.support import library
from tests.support.programs import need
from tests.support.project import PROGRAM, Outcome
from tests.support.repos import PATH, write_files

LOGIN = "sk-made-up-login-of-a-program"


@dataclass
class Agent:
    name: str
    command: str
    version: str
    model: str  # What it asks for when it is left the choice.
    service: Anthropic | OpenAI

    @property
    def id(self):
        return f"{self.name}:{self.model}"


class Desk:
    """A user's repository and home, with both programs signed in."""

    def __init__(self, project, folder, stack):
        self.project, self.folder = project, folder
        pinned = json.loads((Path(__file__).parent / "npm/package.json").read_text())["devDependencies"]
        anthropic, openai = (stack.enter_context(kind(library.honest(), key=LOGIN)) for kind in (Anthropic, OpenAI))
        anthropic.key_header = "authorization"
        self.agents = {
            "claude-code": Agent(
                "claude-code", "claude", pinned["@anthropic-ai/claude-code"], "claude-opus-5-6", anthropic
            ),
            "codex": Agent("codex", "codex", pinned["@openai/codex"], "gpt-6.3-astra", openai),
        }
        self.wrappers = project.home / "wrappers"
        project.env |= {
            "PATH": os.pathsep.join([str(self.wrappers), str(folder), str(Path(need("node")).parent), PATH]),
            "ANTHROPIC_BASE_URL": anthropic.url,
            "CLAUDE_CODE_OAUTH_TOKEN": LOGIN,
        }
        provider = f'name = "stand-in"\nbase_url = "{openai.url}"\nrequires_openai_auth = true\n'
        self.codex_settings = f'model_provider = "stand-in"\n[model_providers.stand-in]\n{provider}'
        login = json.dumps({"OPENAI_API_KEY": LOGIN})
        write_files(project.home, {".codex/config.toml": self.codex_settings, ".codex/auth.json": login})

    def scarsd(self, *args):
        project = self.project
        done = subprocess.run(
            [PROGRAM, *args], cwd=project.root, env=project.env, input="", capture_output=True, text=True, check=False
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def review(self, *critics):
        """Have a proven change reviewed."""
        self.project.write({"library/loans.py": library.FIXED, "tests/test_late.py": library.NEW_TEST})
        return self.scarsd("check", "--ticket", "T-1", "--json", *(f"--critic={name}" for name in critics))

    def wrap(self, agent, script):
        """Put a shell script in front of a program. It has the program in $real."""
        text = f'#!/bin/bash\nreal="{self.folder / agent.command}"\n{script}\n'
        write_files(self.wrappers, {agent.command: text})
        (self.wrappers / agent.command).chmod(0o755)


def transcript(worker):
    return [parse_line(line) for line in Path(worker["transcript"]).read_bytes().splitlines()]
