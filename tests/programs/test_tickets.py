"""Whole tickets and reviews, through the installed scarsd and the real programs."""

import json
import threading
from base64 import b64decode, b64encode
from unittest import mock

import psutil
import pytest

from scarsd.demo.scripted import bash, say
from tests.programs.desk import LOGIN, transcript
from tests.support import library
from tests.support.programs import need
from tests.support.project import wait_for
from tests.support.repos import write_files

PICTURE = b64decode("iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAAAAAA6mKC9AAAADUlEQVR4nGNgGAXIAAABEAABoJMRpQAAAABJRU5ErkJggg==")


@pytest.mark.parametrize(("author", "critic"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_one_vendors_agent_writes_and_the_others_reviews(desk, author, critic):
    author, critic = desk.agents[author], desk.agents[critic]
    author.service.script["fix"] = [library.fix(), library.fix(library.FIXED + "# Negative days are free.\n")]
    critic.service.script["verdict"] = [library.reject(), [say("Looking.") + bash("cat library/*.py"), library.PASS]]
    roles = [f"--{role}={author.name}" for role in ("archaeologist", "tdd", "triage")]

    summary = desk.scarsd("run", "T-1", "--json", *roles, f"--critic={critic.name}").ends("delivered").json

    assert "Negative days are free" in desk.project.delivered("library/loans.py")
    assert [each["job"] for each in summary["workers"]] == [
        "plan",
        "tests",
        "fix",
        "verdict",
        "triage",
        "fix",
        "verdict",
    ]
    for worker in summary["workers"]:
        agent = critic if worker["role"] == "critic" else author
        assert worker["model"] == agent.id
        assert worker["program"] == {"name": agent.name, "version": agent.version, "models": [agent.model]}
    usages = [*author.service.usages, *critic.service.usages]
    assert summary["spent"] == {"tokens": sum(sum(usage.values()) for usage in usages), "usd": None}

    lines = transcript(summary["workers"][-1])
    assert [line.type for line in lines] == ["start", "note", "reply", "call", "output", "reply", "call", "end"]
    assert lines[2].text == "Looking."
    assert "Negative days are free" in lines[4].text
    assert lines[4].text in critic.service.requests[-1].last
    assert "cat library/*.py" in desk.scarsd("tail", "T-1").out
    assert desk.scarsd("export", "T-1", "-o", "../receipt").code == 0
    assert desk.scarsd("verify", "../receipt").code == 0
    assert desk.scarsd("audit").code == 0
    state = desk.project.repository.state.folder
    assert not [path for path in state.rglob("*") if path.is_file() and LOGIN.encode() in path.read_bytes()]


def test_a_model_sees_all_that_is_recorded_and_nothing_is_left_behind(desk, agent):
    project, home = desk.project, desk.project.home
    ticket = library.TICKET + "naïve 日本語 😀\n" * 2000
    (project.root / "tickets/seen.png").write_bytes(PICTURE)
    project.commit({"tickets/T-1.md": f"{ticket}![](seen.png)\n"})
    write_files(home, {".codex/config.toml": f"tool_output_token_limit = 100\n{desk.codex_settings}"})
    (home / "tmp").mkdir()
    project.env |= {"TMPDIR": str(home / "tmp"), "MAX_MCP_OUTPUT_TOKENS": "100"}
    project.env |= {"CLAUDECODE": "1", "HTTP_PROXY": project.server.url}
    agent.service.script["verdict"] = [[bash("seq 9000") + bash("cat tickets/T-1.md"), library.PASS]]

    (worker,) = desk.review(agent.name).ends("passed").json["workers"]

    outputs = [line.text for line in transcript(worker) if line.type == "output"]
    assert [text in agent.service.requests[-1].text for text in (ticket, *outputs)] == [True] * 3
    assert b64encode(PICTURE).decode() in json.dumps(agent.service.bodies[0])
    assert not [path for each in ("tmp", ".cache", ".claude/sessions") for path in (home / each).glob("*")]


def test_a_review_outlives_its_orchestrator_and_ignores_signals(desk, agent):
    asked, go_on = threading.Event(), threading.Event()

    def slow(_):
        asked.set()
        go_on.wait(60)
        return bash("echo still here")

    agent.service.script["verdict"] = [[slow, library.PASS]]
    orchestrator = desk.project.start("run", "T-1", f"--critic={agent.name}")
    assert asked.wait(90)
    (critic,) = desk.project.state().history.running
    noted = json.loads(desk.project.repository.state.worker(critic.record.id).process.read_text())
    programs = psutil.Process(noted["pid"]).children(recursive=True)
    orchestrator.kill()
    orchestrator.wait()
    psutil.Process(noted["pid"]).terminate()
    go_on.set()

    summary = desk.scarsd("run", "T-1", "--json").ends("delivered").json

    assert [each["id"] for each in summary["workers"] if each["role"] == "critic"] == [critic.record.id]
    assert len(agent.service.requests) == 2
    assert programs
    wait_for(lambda: not any(map(is_alive, programs)), 10)


def test_a_program_ends_when_its_worker_is_killed(desk, agent):
    agent.service.script["plan"] = [[bash("sleep 100"), *[bash("ls")] * 50]]
    orchestrator = desk.project.start("run", "T-1", f"--archaeologist={agent.name}")
    wait_for(lambda: agent.service.requests, 90)
    (worker,) = desk.project.state().history.running
    noted = json.loads(desk.project.repository.state.worker(worker.record.id).process.read_text())
    process = psutil.Process(noted["pid"])
    wait_for(lambda: "sleep" in (each.info["name"] for each in children_of(process)))
    programs = process.children(recursive=True)
    orchestrator.kill()
    process.kill()

    wait_for(lambda: not any(map(is_alive, programs)), 20)
    assert len(agent.service.requests) == 1


def children_of(process):
    pids = {child.pid for child in process.children(recursive=True)}
    return [each for each in psutil.process_iter(["name"]) if each.pid in pids]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_model_and_its_effort_can_be_chosen(desk, agent):
    written, asked = {"claude-code": ("sonnet", "claude-sonnet-5-6"), "codex": ("gpt-5.5", "gpt-5.5")}[agent.name]
    desk.project.configure(models={"chosen": {"id": f"{agent.name}:{written}", "params": {"reasoning_effort": "high"}}})

    (worker,) = desk.review("chosen").ends("passed").json["workers"]

    assert worker["model"] == f"{agent.name}:{asked}"
    (body,) = agent.service.bodies
    assert body["model"] == asked
    assert (body.get("output_config") or body["reasoning"])["effort"] == "high"


def test_a_critic_that_would_ask_the_authors_model_is_refused_before_any_spending(desk, agent):
    desk.project.configure(models={"author": {"id": f"openai/{agent.model}", "api_base": desk.project.server.url}})

    desk.scarsd("run", "T-1", f"--critic={agent.name}").is_refusal("are the same model", agent.name)

    assert not agent.service.bodies
    assert not desk.project.server.requests


def test_a_pass_does_not_count_if_the_authors_model_answered(desk, agent):
    agent.service.answers_as = "author"

    outcome = desk.scarsd("run", "T-1", "--json", f"--critic={agent.name}").ends("stalled")

    assert "its pass does not count, because author answered both" in outcome.json["question"]["text"]
    assert outcome.json["workers"][-1]["program"]["models"] == ["author"]
    assert not desk.project.branches
    assert desk.scarsd("verify", "T-1").code == 0


def test_init_and_doctor_and_models_know_the_programs(desk):
    project = desk.project
    project.commit({"scarsd.toml": None})
    del project.env["CLAUDE_CODE_OAUTH_TOKEN"]
    assert "the roles go to Claude Code and Codex" in desk.scarsd("init").out
    assert "codex's own login" in desk.scarsd("models").out
    for agent in desk.agents.values():
        agent.service.script["verdict"] = [[bash("echo word")]]

    found = " ".join(desk.scarsd("doctor", "--models").out.split())

    assert f"codex: Codex {desk.agents['codex'].version} asks gpt-6.3-astra, with its own tools off" in found
    assert "codex: gpt-6.3-astra called a tool" in found
    assert "Not logged in" in found
    assert "Sign in with `claude auth login`" in found


def test_the_battery_measures_a_program(desk):
    agent = desk.agents["codex"]

    outcome = desk.scarsd("battery", "--critic=codex", "--only=iban", "--repeats=1", "--dir=../battery", "--json")

    assert outcome.code == 0, outcome.err
    assert [score["model"] for score in outcome.json["critics"]] == [agent.id]
    assert agent.service.requests_for("verdict")


def test_the_daemon_holds_the_key_and_must_find_the_program_before_any_spending(desk):
    project = desk.project
    project.configure(models={"keyed": {"id": "claude-code", "api_key_env": "DAEMONS_KEY"}})
    with mock.patch.dict(project.env, PATH=str(desk.wrappers), DAEMONS_KEY=LOGIN):
        desk.wrappers.mkdir()
        (desk.wrappers / "git").symlink_to(need("git"))
        project.start("serve")
    wait_for(lambda: "Serving" in (project.home / "output.log").read_text())

    desk.scarsd("run", "T-1", "--critic=keyed").is_refusal("claude is not on PATH", "daemon's environment")

    assert not project.server.requests
