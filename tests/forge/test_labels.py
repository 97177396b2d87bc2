"""`serve --label`, when things go wrong."""

import threading

import pytest

from tests.support import library
from tests.support.project import wait_for
from tests.support.pulls import BODY, QUICK, TITLE, output, serve
from tests.support.trackers import STAND_INS
from tests.support.trackers.host import VARIABLE


@pytest.fixture
def jira(tmp_path):
    with STAND_INS["jira"](tmp_path) as host:
        yield host


def test_what_could_never_work_is_refused_at_the_start(project, jira):
    project.scarsd("serve", "--pr").is_refusal("--label")
    project.scarsd("serve", "--label", " ").is_refusal("--label is empty")
    project.scarsd("serve", "--label", "go").is_refusal("No tracker")
    jira.attach(project)
    project.scarsd("serve", "--label", "go", "--pr").is_refusal("No forge")
    project.scarsd("serve", "--label", "go", "--base", "nowhere").is_refusal("names no commit")
    project.env[VARIABLE] = jira.tokens["expired"]
    project.scarsd("serve", "--label", "go").is_refusal("expired")


def test_a_bad_ticket_a_closed_one_and_a_token_that_expires(project, jira):
    project.configure(watch=QUICK)
    jira.attach(project, questions=True)
    release = threading.Event()
    project.script["plan"] = [[lambda _: release.wait(60) and library.plan()[0]], library.plan("contradicted")]
    gone, bad, closed = jira.issue(), jira.issue("Too long", "x" * 300_000), jira.issue(TITLE, BODY)
    jira.fail("GET", f"{gone}/changelog", (404, {}), times=1000)
    for key in (gone, bad, closed):
        jira.label(key, "go")
    daemon = serve(project, "--label", "go")

    wait_for(lambda: project.server.requests)
    jira.close_issue(closed)
    wait_for(lambda: project.state(closed).run.stop and not project.state(closed).history.running)
    release.set()
    assert "closed on its tracker" in project.scarsd("status", closed).out

    tokens, jira.tokens = jira.tokens, {}
    wait_for(lambda: "has expired" in project.scarsd("status").err)
    jira.label(late := jira.issue(TITLE, BODY), "go")
    jira.tokens = tokens
    wait_for(lambda: jira.comments(late))
    polls = len(jira.requests)
    wait_for(lambda: len(jira.requests) > polls + 12)

    assert project.scarsd("status").err == ""
    assert (len(jira.comments(late)), len(project.briefs("plan"))) == (1, 2)
    daemon.terminate()
    assert daemon.wait(20) == 0
    told = (f"{gone} is not started", f"{bad} is not started", "has expired", "read again")
    assert [output(project).count(words) for words in told] == [1] * 4
