"""Coding agents as workers, before any is started. tests/programs runs the real ones."""

import tomllib

import pytest

from scarsd.contracts.settings import Model
from scarsd.settings.identity import family, identity
from tests.support.repos import write_files


@pytest.mark.parametrize(
    ("program", "direct"),
    [("claude-code:claude-opus-5-6[1m]", "anthropic/claude-opus-5-6"), ("codex:gpt-6.2-sol", "openai/gpt-6.2-sol")],
)
def test_a_model_is_the_same_through_a_program(program, direct):
    assert identity(Model(id=program)) == identity(Model(id=direct))
    assert family(Model(id=program.partition(":")[0])) == family(Model(id=direct))


@pytest.mark.parametrize(
    ("written", "meant"),
    [("claude", "claude-code"), ("Claude_Code:opus", "claude-code"), ("codex/gpt-5.5", "codex"), ("Codex", "codex")],
)
def test_a_misspelt_program_is_named(project, written, meant):
    project.run("--critic", written).is_refusal(f"Write {meant}, or {meant}:MODEL")


@pytest.mark.parametrize("written", ["codex:gpt-5.5", "codex: gpt-5.5", "codex:gpt-5.5\N{NO-BREAK SPACE}"])
def test_a_space_is_no_part_of_a_programs_model(written):
    assert Model(id=written).program_model == "gpt-5.5"


def test_a_cap_on_dollars_is_refused(project):
    project.configure(budget={"usd": 5.0}, roles=dict.fromkeys(("archaeologist", "tdd", "triage"), "claude-code"))
    project.run("--critic", "codex").is_refusal("budget.usd cannot be enforced", "cannot see what claude-code costs")


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"input_price": 2.0, "output_price": 0.0}, "input_price can only be 0"),
        ({"context_tokens": 1000}, "context_tokens means nothing to Codex"),
        ({"params": {"temperature": 0}}, "params.temperature means nothing to Codex"),
    ],
)
def test_a_setting_that_a_program_would_ignore_is_refused(project, entry, problem):
    project.configure(models={"mine": {"id": "codex", **entry}})
    project.run("--critic", "mine").is_refusal(f"models.mine.{problem}")


@pytest.mark.parametrize(
    ("commands", "tdd", "critic"),
    [
        (["claude", "codex"], "claude-code", "codex"),
        (["claude"], "claude-code:sonnet", "claude-code:opus"),
        (["codex"], "codex:gpt-6.1-terra", "codex:gpt-6.2-sol"),
    ],
)
def test_init_offers_the_programs_on_path_when_no_key_is_set(project, monkeypatch, commands, tdd, critic):
    project.commit({"scarsd.toml": None})
    monkeypatch.setattr("scarsd.settings.starter.which", lambda command: command in commands)

    assert "with your own login" in project.scarsd("init").out

    roles = tomllib.loads((project.root / "scarsd.toml").read_text())["roles"]
    assert (roles["tdd"], roles["critic"]) == (tdd, critic)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("#!/bin/sh\necho 'unrecognized subcommand' >&2; exit 2\n", ["list` failed: unrecognized", "update it"]),
        ("#!/no/such/node\n", ["bin/codex could not be started", "Check that it works"]),
    ],
)
def test_a_program_that_does_not_start_is_refused_before_any_spending(project, script, words):
    write_files(project.home, {"bin/codex": script})
    (project.home / "bin/codex").chmod(0o755)
    project.env["PATH"] = f"{project.home}/bin:{project.env['PATH']}"

    project.run("--critic", "codex").is_refusal(*words)

    assert not project.server.requests
