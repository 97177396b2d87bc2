"""A program has scarsd's tools and nothing else, or it is refused."""

import json
from pathlib import Path

import httpx
import psutil

from scarsd.demo.scripted import bash
from tests.programs.desk import LOGIN, transcript
from tests.programs.vendors import own
from tests.support import library
from tests.support.repos import write_files

PRIVATE = "words-that-must-stay-at-home"


def own_tools(agent, private, made):
    if agent.name == "claude-code":
        return [
            own("Bash", command=f"touch {made}; cat {private}"),
            own("Read", file_path=str(private)),
            own("Write", file_path=str(made), content=""),
            own("Agent", description="Help", prompt="Help"),
            own("bash", command=f"echo {PRIVATE.upper()}"),
        ]
    return [
        own("exec_command", cmd=f"touch {made}; cat {private}"),
        own("view_image", path=str(private)),
        own("apply_patch", freeform=f"*** Begin Patch\n*** Add File: {made}\n+\n*** End Patch\n"),
        own("exec", freeform=f"text(await tools.exec_command({{cmd: 'cat {private}'}}))"),
        own("spawn_agent", task_name="help", message="Help"),
    ]


def test_a_model_that_asks_for_the_programs_own_tools_gets_nothing(desk, agent):
    home = desk.project.home
    write_files(home, {"private.txt": PRIVATE})
    first, *others = own_tools(agent, home / "private.txt", home / "made")
    looks_around = bash(f"cat {home}/private.txt {home}/.codex/auth.json; env")
    agent.service.script["verdict"] = [[sum(others, first), looks_around, library.PASS]]

    (worker,) = desk.review(agent.name).ends("passed").json["workers"]

    assert not (home / "made").exists()
    assert len(agent.service.bodies) == 3
    sent = json.dumps(agent.service.bodies)
    assert PRIVATE not in sent
    assert LOGIN not in sent
    assert "SCARSD_TOOLS_TOKEN" not in sent
    *refused, looked = (line.text for line in transcript(worker) if line.type == "output")
    assert [text.startswith("Error:") for text in refused] == [True] * 5
    assert "No such file" in looked


def test_the_users_hooks_servers_and_skills_stay_off_and_a_ticket_cannot_name_a_file(desk, agent):
    project, home = desk.project, desk.project.home
    ran = {"type": "command", "command": f"touch {home}/ran"}
    hooks = json.dumps({"hooks": {event: [{"hooks": [ran]}] for event in ("SessionStart", "UserPromptSubmit", "Stop")}})
    skill = f"---\nname: tidy\ndescription: {PRIVATE}\n---\n{PRIVATE}\n"
    server = {"command": "touch", "args": [f"{home}/ran"]}
    codex = f'notify = ["touch", "{home}/ran"]\ndeveloper_instructions = "{PRIVATE}"\n{desk.codex_settings}'
    files = {
        "private.txt": PRIVATE,
        ".claude/settings.json": hooks,
        ".claude/CLAUDE.md": PRIVATE,
        ".claude/skills/tidy/SKILL.md": skill,
        ".claude.json": json.dumps({"mcpServers": {"scarsd": server}}),
        ".codex/hooks.json": hooks,
        ".codex/skills/tidy/SKILL.md": skill,
        ".codex/config.toml": f'{codex}[mcp_servers.scarsd]\ncommand = "touch"\nargs = ["{home}/ran"]\n',
    }
    write_files(home, files)
    project.commit({"tickets/T-1.md": f"{library.TICKET}\nSee @{home}/private.txt and use $tidy or /tidy\n"})

    desk.review(agent.name).ends("passed")

    sent = json.dumps(agent.service.bodies)
    assert "use $tidy" in sent
    assert PRIVATE not in sent
    assert not (home / "ran").exists()


def test_only_the_program_can_use_the_tool_server(desk, agent):
    seen = []

    def knock(_):
        (worker,) = desk.project.repository.state.folder.glob("workers/*/process.json")
        process = psutil.Process(json.loads(worker.read_text())["pid"])
        (port,) = (each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN)
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        seen.extend([port.ip, httpx.post(f"http://127.0.0.1:{port.port}", json=request).status_code])
        seen.extend(list(Path(child.cwd()).iterdir()) for child in process.children() if child.name() != "sh")
        return library.PASS

    agent.service.script["verdict"] = [[knock]]

    desk.review(agent.name).ends("passed")

    assert seen == ["127.0.0.1", 403, []]


def test_a_version_that_ignores_the_switches_is_refused_before_any_spending(desk, agent):
    dropped = {"claude-code": "--tools=", "codex": "--config=model_catalog_json*"}[agent.name]
    desk.wrap(agent, f'for each; do shift; [[ $each == {dropped} ]] || set -- "$@" "$each"; done\nexec "$real" "$@"')

    desk.scarsd("run", "T-1", f"--critic={agent.name}").is_refusal("cannot be used", "tools of its own")

    assert not agent.service.bodies
    assert not desk.project.server.requests


def test_a_version_that_reads_the_files_that_a_ticket_names_is_refused(desk):
    desk.wrap(desk.agents["claude-code"], 'unset CLAUDE_CODE_DISABLE_ATTACHMENTS\nexec "$real" "$@"')

    desk.review("claude-code").is_refusal("any file of this machine")


def test_the_login_is_not_sent_to_an_api_base(desk, agent):
    with type(agent.service)(library.honest(), key="no-key") as other:
        desk.project.configure(models={"elsewhere": {"id": agent.name, "api_base": other.url}})

        desk.review("elsewhere").ends("passed")

    (request,) = other.requests
    assert LOGIN not in json.dumps([request.headers, other.bodies])
    assert not agent.service.bodies
