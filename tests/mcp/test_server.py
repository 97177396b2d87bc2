"""`scarsd mcp`, driven by the official client: in this process, and as a program where that matters."""

import os
import signal
import threading
from contextlib import asynccontextmanager
from functools import wraps
from unittest import mock

import psutil
import pytest
import trio
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from scarsd.mcp import tools
from scarsd.mcp.jobs import open_jobs
from scarsd.mcp.server import build_server
from tests.support import library
from tests.support.library import FIXED, NEW_TEST
from tests.support.project import PROGRAM, wait_for
from tests.support.repos import write_files

HONEST = {"library/loans.py": FIXED, "tests/test_late.py": NEW_TEST}
ME = Implementation(name="some-agent", version="1")


def on_trio(test):
    @wraps(test)
    def run(**fixtures):
        trio.run(lambda: test(**fixtures))

    return run


@asynccontextmanager
async def in_process(project):
    with mock.patch.dict(os.environ, project.env, clear=True):
        async with open_jobs() as jobs, Client(build_server(project.root, jobs), client_info=ME) as client:
            yield client


def as_program(project, **options):
    program = StdioServerParameters(command=str(PROGRAM), args=["mcp"], cwd=project.root, env=project.env)
    return Client(program, client_info=ME, **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def hang_the_tests(project):
    """Return a function that lists the hanging processes."""
    mark = f"600.{os.getpid()}"
    write_files(project.root, HONEST | {"tests/test_late.py": f"import os\n\nos.system('sleep {mark}')\n"})
    return lambda: [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", mark]]


@on_trio
async def test_a_check_reports_progress_and_is_recorded_as_the_agents(project):
    write_files(project.root, HONEST)
    heard = []

    async def hear(progress, total, message):
        heard.append(message)

    async with in_process(project) as client:
        summary = (await client.call_tool("check", progress_callback=hear)).structured_content
        patch = await client.call_tool("diff", {"ticket": summary["ticket"]})
        assert (await call(client, "status"))["tickets"] == [summary]

    assert (summary["status"], summary["witnesses"]) == ("passed", [library.WITNESS])
    assert summary == project.scarsd("status", summary["ticket"], "--json").json
    assert "meets every condition" in heard[-1]
    assert "+++ b/tests/test_late.py" in patch.content[0].text
    assert project.links(summary["ticket"])[0].entry.actor == "agent some-agent"


@on_trio
async def test_bad_calls_get_a_message_and_no_persons_decision_is_offered(project):
    write_files(project.root, HONEST)
    refused = [
        ("approve", {"ticket": "T-1"}, "There is no tool approve"),
        ("check", {"waive": ["red"]}, "waive: Extra inputs"),
        ("check", {"no_sandbox": True}, "no_sandbox: Extra inputs"),
        ("run", {"ticket": "T-1", "critic": ["spare"]}, "critic: Extra inputs"),
        ("check", {"branch": "a\0b"}, "NUL"),
        ("check", {"branch": "nowhere"}, "no branch or commit nowhere"),
        ("run", {}, "either ticket"),
        ("status", {"ticket": "T-9"}, "has not been run"),
    ]
    async with in_process(project) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["check", "run", "status", "diff"]
        for tool, arguments, words in refused:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert words in result.content[0].text


@on_trio
async def test_a_base_cannot_bring_settings_that_lift_the_sandbox(project):
    project.git("switch", "-qc", "theirs")
    project.configure(sandbox={"backend": "none", "network": True})
    project.commit(HONEST)
    project.git("switch", "-q", "main")
    async with in_process(project) as client:
        for arguments in ({"branch": "theirs", "base": "theirs~1"}, {"branch": "theirs~1..theirs"}):
            result = await client.call_tool("check", arguments)
            assert result.is_error
            assert "theirs~1 has a scarsd.toml that neither" in result.content[0].text


@on_trio
async def test_a_call_that_runs_out_of_time_says_how_to_ask_again(project, monkeypatch):
    write_files(project.root, {"library/loans.py": FIXED})
    go, prepare = threading.Event(), tools.prepare_check
    monkeypatch.setattr(tools, "prepare_check", lambda *args, **kwargs: go.wait(60) and prepare(*args, **kwargs))

    async with in_process(project) as client:
        with mock.patch.object(tools, "LONGEST_CALL_S", 0.1):
            reply = await call(client, "check")
        go.set()
        assert reply["status"] == "running"
        while again := reply.get("ask_again"):
            reply = await call(client, again["tool"], **again["arguments"])

    assert reply["status"] == "refused"


@pytest.mark.slow
@on_trio
async def test_cancelling_a_check_ends_its_tests(project):
    hanging = hang_the_tests(project)

    async with as_program(project) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.call_tool, "check")
            await trio.to_thread.run_sync(wait_for, hanging)
            nursery.cancel_scope.cancel()
        await trio.to_thread.run_sync(wait_for, lambda: not hanging())
        (check,) = (await call(client, "status"))["tickets"]
        assert (await call(client, "status", ticket=check["ticket"], wait_s=30))["status"] == "stalled"


@pytest.mark.slow
@on_trio
async def test_a_signal_ends_the_server_and_even_unconfined_tests(project):
    project.configure(sandbox={"backend": "none"})
    hanging = hang_the_tests(project)

    async with as_program(project) as client:
        assert (await call(client, "check", wait_s=0))["status"] == "running"
        await trio.to_thread.run_sync(wait_for, hanging)
        (server,) = [each for each in psutil.Process().children() if each.cmdline()[-1:] == ["mcp"]]
        server.send_signal(signal.SIGTERM)
        await trio.to_thread.run_sync(wait_for, lambda: not server.is_running() or server.status() == "zombie")

    wait_for(lambda: not hanging(), 5)


@pytest.mark.slow
@on_trio
async def test_a_ticket_outlives_its_client_and_another_can_follow_it(project):
    async with as_program(project, mode="legacy") as client:
        reply = await call(client, "run", message=library.TICKET)
    assert reply["status"] == "running"

    async with in_process(project) as client:
        while again := reply.get("ask_again"):
            reply = await call(client, again["tool"], **again["arguments"])
        assert reply["status"] == "delivered"
        write_files(project.root, {"notes.md": "Say why.\n"})
        await call(client, "run", ticket=reply["ticket"], feedback="notes.md")

    await trio.to_thread.run_sync(project.scarsd, "stop", reply["ticket"])
    asked = [link.entry for link in project.links(reply["ticket"]) if link.entry.body.kind in ("opened", "reopened")]
    assert [entry.actor for entry in asked] == ["agent some-agent"] * 2
    assert asked[1].body.feedback[0].author == "agent some-agent"
