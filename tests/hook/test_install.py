"""`scarsd init --hook`."""

import json
import shutil
import subprocess

import pytest

from scarsd.hook.agents import AGENTS
from tests.support.project import PROGRAM


@pytest.mark.parametrize(
    ("agent", "file", "events", "timeout"),
    [
        ("claude", ".claude/settings.json", ["UserPromptSubmit", "Stop"], 600),
        ("codex", ".codex/hooks.json", ["UserPromptSubmit", "Stop"], 600),
        ("gemini", ".gemini/settings.json", ["BeforeAgent", "AfterAgent"], 600_000),
    ],
)
def test_it_adds_the_hook_once_and_writes_nothing_else(new_project, agent, file, events, timeout):
    project = new_project({"README.md": "A project.\n"})
    assert f"Added the stop hook to {file}" in project.scarsd("init", "--hook", agent).out
    assert "already" in project.scarsd("init", "--hook", agent).out

    groups = [{"hooks": [{"type": "command", "command": AGENTS[agent].command, "timeout": timeout}]}]
    assert json.loads((project.root / file).read_text()) == {"hooks": dict.fromkeys(events, groups)}
    assert project.git("status", "--porcelain", "-uall") == f"?? {file}"


def test_gemini_only_warns_a_teammate_who_has_no_scarsd(tmp_path):
    def run():
        command = [shutil.which("bash"), "-c", AGENTS["gemini"].command]
        return subprocess.run(command, input=b"", env={"PATH": str(tmp_path)}, capture_output=True, check=False)

    missing = run()
    assert (missing.returncode, missing.stdout, b"scarsd: not found" in missing.stderr) == (1, b"", True)
    (tmp_path / "scarsd").symlink_to(PROGRAM)
    assert list(json.loads(run().stdout)) == ["systemMessage"]


def test_it_keeps_the_files_values_layout_and_link(new_project):
    theirs = [{"hooks": [{"type": "prompt", "prompt": "Done?"}, {"type": "command", "command": "uvx scarsd hook"}]}]
    text = json.dumps({"name": "Zoë", "hooks": {"Stop": theirs}}, indent="\t", ensure_ascii=False)
    project = new_project({"team.json": "\ufeff" + text.replace("\n", "\r\n"), ".claude/notes.md": ""})
    (project.root / ".claude/settings.json").symlink_to("../team.json")

    project.scarsd("init", "--hook", "claude")

    content = (project.root / "team.json").read_bytes()
    assert content.startswith('\ufeff{\r\n\t"name": "Zoë",\r\n'.encode())
    hooks = json.loads(content)["hooks"]
    assert (hooks["Stop"], len(hooks["UserPromptSubmit"])) == (theirs, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1\n"b": 2}', "line 2, column 1 is not valid JSON"),
        ('{\n// Mine\n"a": 1}', "line 2 has a comment"),
        ('{"a": 1, "a": 2}', 'the key "a" twice'),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', '"hooks" is not an object'),
        ('{"hooks": {"AfterAgent": {}}}', '"hooks.AfterAgent" is not a list'),
        ('{"hooks": {"AfterAgent": ["ls"]}}', "other than groups of hooks"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(new_project, text, cause):
    project = new_project({".gemini/settings.json": text})
    project.scarsd("init", "--hook", "gemini").is_refusal(".gemini/settings.json", cause, 'scarsd hook"')
    assert project.git("status", "--porcelain") == ""
