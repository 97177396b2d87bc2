"""The stop hook, as `init --hook` installs it, inside the real programs."""

import json
import subprocess

from scarsd.demo.scripted import say
from tests.programs.vendors import own
from tests.support import library
from tests.support.repos import write_files

FIX = "sed -i 's/< 2/< 1/' library/loans.py"


def test_the_hook_sends_the_program_back_once(desk, agent):
    project, add_test = desk.project, f"cat > tests/test_late.py <<'END'\n{library.NEW_TEST}END"
    assert desk.scarsd("init", "--hook", agent.command).code == 0
    if agent.name == "claude-code":
        command = ["claude", "--print", "--allowed-tools=Bash", "--permission-mode=dontAsk"]
        fix, test = (own("Bash", command=each) for each in (FIX, add_test))
    else:
        # A person trusts the folder and the hook once, in Codex's own screens.
        trusted = f'{desk.codex_settings}[projects.{json.dumps(str(project.root))}]\ntrust_level = "trusted"\n'
        write_files(project.home, {".codex/config.toml": trusted})
        command = [
            "codex",
            "exec",
            "--model=gpt-5.5",
            "--sandbox=danger-full-access",
            "--dangerously-bypass-hook-trust",
        ]
        fix, test = (own("exec_command", cmd=each) for each in (FIX, add_test))
    agent.service.script[""] = [[fix, say("Done. All tests pass."), test, say("Now there is a test.")]]

    done = subprocess.run(
        command,
        cwd=project.root,
        env=project.env,
        input="Fix T-1",
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )

    assert done.stdout.strip() == "Now there is a test."
    assert [request.text.count("the change is not proven") for request in agent.service.requests] == [0, 0, 1, 1]
    assert (project.root / "tests/test_late.py").read_text() == library.NEW_TEST
