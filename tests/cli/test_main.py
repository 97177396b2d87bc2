import os
import subprocess
import sys
from pathlib import Path

import pytest

from scarsd import __version__
from scarsd.cli.app import COMMANDS
from tests.support.story import Story


def run(*args, python=(), stdout=subprocess.PIPE):
    command = [sys.executable, *python, "-m", "scarsd", *args]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, errors="replace", check=False)


def test_version():
    assert run("--version").stdout == f"scarsd {__version__}\n"


@pytest.mark.parametrize("args", [["--help"], ["status", "T-1"]])
def test_help_and_status_import_nothing_heavy(project, args):
    Story(project).offer("unknown")
    done = run(*args, python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported) == (0, True)
    assert not imported & {"trio", "jinja2", "litellm", "mcp"}


def test_a_setup_error_is_one_message_and_exit_2(project):
    done = run("status", "T-9", "--json")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_a_full_disk_is_one_message_and_exit_2(project):
    with Path("/dev/full").open("w") as full:
        done = run("status", "--json", stdout=full)
    assert done.returncode == 2
    assert done.stderr == "scarsd: No space left on device. Make room on the disk, then try again.\n"


@pytest.mark.parametrize("args", [["status"], ["status", "--json"]])
def test_a_reader_that_has_gone_is_no_error_to_report(project, args):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert run(*args, stdout=pipe).stderr == ""


def test_a_terminal_that_is_not_utf8_still_gets_the_outcome(project, monkeypatch):
    Story(project).fixed()
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Nothing else broke" in run("status", "T-1").stdout


def test_the_reference_has_every_command():
    reference = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`scarsd {name}" not in reference] == []
