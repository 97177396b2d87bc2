import shutil

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.contracts.team import StageOrder
from scarsd.workspace.runs.probe import probe, probe_stages
from scarsd.workspace.runs.stage import run_stage
from tests.support.programs import need
from tests.support.repos import Repo, environment, write_files


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"src/a.py": ""})


def test_a_working_sandbox_passes_and_nothing_is_written(repo):
    need("bwrap")
    repo.write({".venv/file": ""})
    probe(repo.repository, environment(share=[".venv"]))
    assert not repo.repository.state.folder.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"read": ["/no/such/folder"]}, "sandbox.read: .* does not exist"),
        ({"read": ["src"]}, "sandbox.share instead"),
        ({"read": ["/"]}, "sockets"),
        ({"share": ["missing"]}, "sandbox.share: missing does not exist"),
        ({"share": ["../other"]}, "not a path inside"),
        ({"share": [".git/scarsd"]}, "not a path inside"),
        ({"share": ["src"]}, "which git tracks"),
        ({"tests": settings.Tests(env={"A=B": ""})}, "tests.env"),
    ],
)
def test_a_bad_setting_is_named(repo, options, message):
    with pytest.raises(SetupError, match=message):
        probe(repo.repository, environment(**options))


@pytest.fixture
def only_git(repo, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_a_missing_bubblewrap_is_refused_unless_none_was_chosen(repo, only_git):
    probe(repo.repository, environment(backend="none"))
    with pytest.raises(SetupError, match="apt install bubblewrap"):
        probe(repo.repository, environment())


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "bwrap-userns-restrict"),
        ("No permissions to create new namespace", "seccomp=unconfined"),
        ("Cannot mount proc on /newroot/proc: Operation not permitted", "systempaths=unconfined"),
    ],
)
def test_each_way_of_being_denied_has_its_remedy(repo, tmp_path, only_git, complaint, remedy):
    write_files(tmp_path, {"bin/bwrap": f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    with pytest.raises(SetupError, match=remedy):
        probe(repo.repository, environment())


def test_a_stage_may_fail_on_the_base_or_supply_its_own_program_but_not_lack_one(repo):
    need("bwrap")

    def probed(*commands):
        stages = {f"s{number}": settings.Stage(run=run) for number, run in enumerate(commands)}
        probe_stages(repo.repository, environment(), repo.base, stages)

    probed("test -f CHANGES", "lint() { :; }; lint", "if command -v rgg; then rgg x; fi", "cat < absent")
    with pytest.raises(SetupError, match=r"s1 .* \./lnit\.sh was not found"):
        probed("true", "cd src && ./lnit.sh")


def test_a_stage_that_succeeds_for_want_of_its_program_shows_nothing(repo):
    need("bwrap")
    order = StageOrder(commit=repo.base, tree="", environment=environment(), command="! rgg TODO", timeout_s=60)
    assert run_stage(repo.repository, order).problem == "checked nothing, because rgg was not found"


def test_an_unknown_backend_is_refused_and_runs_nothing(repo):
    known = environment()
    unknown = known.model_copy(update={"sandbox": known.sandbox.model_copy(update={"backend": "docker"})})
    assert unknown.sandbox.is_confined
    order = StageOrder(commit=repo.base, tree="", environment=unknown, command="true", timeout_s=60)
    with pytest.raises(SetupError, match=r'"docker"\. Use one of: bubblewrap, none'):
        run_stage(repo.repository, order)


def test_the_first_setup_is_announced_to_the_caller_and_not_printed(repo, capsys):
    notices, given = [], environment(settings.Tests(setup="true"), backend="none")
    for _ in range(2):
        probe(repo.repository, given, repo.base, notices.append)
    assert notices == ["Running tests.setup: true"]
    assert capsys.readouterr() == ("", "")
