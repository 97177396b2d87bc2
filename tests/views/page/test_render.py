"""What the report's page holds. tests/browser shows it to a browser."""

import re
from html import unescape

from scarsd.contracts.settings import Stage
from scarsd.contracts.team import TeamGate
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.views.page.changes import change_of
from scarsd.views.page.proof import stage_rows
from scarsd.views.page.timeline import timeline
from tests.support.ledgers import History, fixed, opened
from tests.support.story import Story, scarsd

CODE = b"".join(b"line_%d = 1\n" % number for number in range(1, 10))


def text_of(ticket="T-1"):
    return unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", scarsd("report", ticket, "-o", "-").output))


def test_a_ticket_has_a_report_from_the_moment_that_it_is_opened(project):
    story = Story(project)
    assert "No change has been tested" in text_of()
    story.offer("contradicted", said="It was never so")
    assert "It was never so" in text_of()


def test_a_finding_goes_under_its_line_or_else_with_its_file(project):
    story = Story(project).fixed(CODE).disputed("It is wrong")
    [file] = change_of(project.repository, story.state).files
    [row] = [row for row in file.rows if row.findings]
    assert ("".join(text for _, text in row.pieces), row.findings[0].outcome.decision.action) == (
        "line_7 = 1",
        "defend",
    )
    [short] = change_of(project.repository, Story(project, "T-2").fixed().disputed().state).files
    assert len(short.findings) == 1


def test_code_is_shown_as_git_has_it_with_hidden_characters_spelled_out(project):
    Story(project).fixed('a = "\u202eevil"\r\n\x0cb = 1\rc = <b>\n-- d\n@@ -1 +1 @@\n'.encode() + b"\xff")
    text = text_of()
    for line in ('a = "\\u202eevil"', "\\x0cb = 1\\rc = <b>", "-- d", "4@@ -1 +1 @@", "No newline at end of file"):
        assert line in text


def test_a_huge_or_binary_file_is_named_and_not_poured_in(project):
    Story(project).fixed(b"x = '%b'\n" % (b"y" * 400) * 5000)
    assert "Cut short" in (text := text_of())
    assert len(text) < 300_000
    Story(project, "T-2").fixed(bytes(100))
    assert "Binary files" in text_of("T-2")


def test_stages_that_do_not_wait_for_each_other_share_a_row():
    stages = {"lint": Stage(run="a"), "build": Stage(run="b"), "docs": Stage(run="c", after="build")}
    state = History().add(opened().model_copy(update={"gate": TeamGate(stages=stages)})).state
    rows = [[(stage.name, stage.after) for stage in row] for row in stage_rows(GateStatus(state))]
    assert rows[3:6] == [[("lint", []), ("build", [])], [("docs", ["build"])], [("reviewed", ["lint", "docs"])]]


def test_the_timeline_leaves_out_the_wait_for_a_person():
    history = fixed().prove().judge("fail").waive("reviewed")
    last = next(index for index, entry in enumerate(history.entries) if entry.actor == "me")
    entries = [*history.entries[:last], history.entries[last].model_copy(update={"actor": "person me", "at": 10**6})]
    found = timeline(entries, history.state.history)
    assert (found.seconds, found.rows[-1].kind) == (last - 1, "person")
    assert sum(row.usage.tokens for row in found.rows if row.usage) == history.state.history.spent.tokens
