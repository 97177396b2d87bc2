import io
import subprocess
from pathlib import Path

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.ticket import Ticket
from scarsd.trackers.files import read_ticket, ticket_id
from tests.support.project import PROGRAM
from tests.support.user import enter_repository


@pytest.fixture
def project(tmp_path, monkeypatch):
    return enter_repository(tmp_path, monkeypatch)


def read(project, name, stdin=b""):
    return read_ticket(project.repository, Path.cwd(), name, io.BytesIO(stdin))


@pytest.mark.parametrize("name", ["T-1", "T-1.md", "tickets/T-1.md"])
def test_an_id_and_a_path_give_one_ticket(project, name):
    project.write({"tickets/T-1.md": "# Title\n\nBody\n"})
    assert read(project, name) == Ticket(id="T-1", title="Title", body="Body", source="tickets/T-1.md")


@pytest.mark.parametrize(
    "content",
    [
        "Café\nBody".encode("latin-1"),
        "\r\n\r\n# Café\r\n\r\nBody\r\n".encode("utf-16"),
        "Café\n====\n\nBody".encode("utf-8-sig"),
        "## Café ##\nBody".encode(),
        "---\n# Café\nBody".encode(),
        '\n---\ntitle: "Café"\n---\nBody'.encode(),
    ],
)
def test_a_ticket_reads_the_same_however_it_was_written(project, content):
    assert read(project, "-", content).text == "# Café\n\nBody"


def test_colour_codes_hide_neither_the_front_matter_nor_the_heading(project):
    ticket = read(project, "-", b"\x1b[1m---\nproof: no_regression\n---\n\x1b[32m# Title\x1b[0m\n\x1b[31mBody\x1b[0m")
    assert (ticket.proof, ticket.title, ticket.body) == ("no_regression", "Title", "Body")


def test_front_matter_sets_the_proof_and_loses_nothing(project):
    ticket = read(project, "-", b"---\nproof: no-regression # a refactor\nlabels: [debt]\n---\n# Split it\nIn two.")
    assert (ticket.proof, ticket.title, ticket.body) == ("no_regression", "Split it", "In two.\n\nlabels: [debt]")


@pytest.mark.parametrize(
    ("line", "priority"),
    [("priority: 7", 7), ("Priority: P0", 0), ('priority = "High"', 1), ("priority: low # later", 3), ("priority:", 2)],
)
def test_front_matter_sets_the_priority(project, line, priority):
    ticket = read(project, "-", f"---\n{line}\n---\n# Title".encode())
    assert (ticket.priority, ticket.body) == (priority, "")


def test_a_long_first_line_stays_whole_in_the_body(project):
    ticket = read(project, "-", b"word " * 100 + b"end")
    assert len(ticket.title) == 120
    assert ticket.body.endswith("end")


def test_standard_input_is_named_by_its_text(project):
    first, again, other = (read(project, "-", text).id for text in (b"Fix it\nA", b"Fix it\r\nA\r\n", b"Fix it\nB"))
    assert first == again != other
    assert first.startswith("fix-it-")


@pytest.mark.parametrize(
    ("name", "stdin", "message"),
    [
        ("ticket-1", b"", "no ticket ticket-1.*Did you mean TICKET-1"),
        ("x" * 5000, b"", "There is no ticket"),
        ("tickets/", b"", "no ticket file tickets/"),
        ("-", b" \n#\n", "is empty"),
        ("-", b"---\nproof: none\n---\nTitle", "Use red_green or no_regression"),
        ("-", b"---\npriority: -1\n---\nTitle", "urgent, high, normal or low"),
        ("-", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not plain text"),
    ],
    ids=["typo", "long name", "folder", "empty", "unknown proof", "unknown priority", "image"],
)
def test_a_bad_ticket_is_refused_with_a_remedy(project, name, stdin, message):
    project.write({"tickets/TICKET-1.md": "Title"})
    with pytest.raises(SetupError, match=message):
        read(project, name, stdin)


@pytest.mark.parametrize("name", ["My bug (2).txt", "a..b.lock", "-x", "../.y.md", "a@{1}~^:", "折扣" * 50, "a.md!"])
def test_an_id_is_a_valid_branch_and_file_name_and_names_itself(name):
    identifier = ticket_id(name)
    subprocess.run(["git", "check-ref-format", f"refs/heads/scarsd/{identifier}"], check=True)
    assert identifier[0].isalnum()
    assert len(identifier.encode()) < 240
    assert ticket_id(identifier) == identifier


def test_the_command_says_once_which_encoding_it_assumed(project):
    project.write({"tickets/T-1.md": "# Café\n\nOne day is free.\n".encode("cp1252")})
    command = [PROGRAM, "run", "T-1", "--dry-run"]
    told = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=False).stderr
    assert told.count("tickets/T-1.md is not UTF-8, so it was read as Windows-1252.") == 1
    assert "warn" not in told.lower()
