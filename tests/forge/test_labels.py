"""`serve --label`, when things go wrong."""

import threading

import pytest

from scarsd.ledger.outbox import watched
from tests.support import library
from tests.support.project import wait_for
from tests.support.pulls import BODY, QUICK, TITLE, decide, output, publish, serve
from tests.support.trackers import FORGES, STAND_INS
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


def test_work_stops_when_its_issue_is_deleted_or_closed(project, tmp_path):
    def stop_of(key):
        wait_for(lambda: project.state(key).run.stop and not project.state(key).history.running)
        return project.state(key).run.stop.because

    def held(_):
        return release.wait(120) and decide("defend")[0]

    release = threading.Event()
    project.script.update(plan=[[held], library.plan()], triage=[[held]])
    with FORGES["github"](tmp_path) as host:
        publish(project, host)
        host.label(deleted := host.issue(TITLE, BODY), "go")
        daemon = serve(project, "--label", "go", "--pr")
        wait_for(lambda: project.server.requests)
        host.fail("GET", f"/issues/{host.item(deleted).number} ", (410, {}), times=1000)
        host.close_issue(deleted)
        assert "deleted from its tracker" in stop_of(deleted)

        host.label(key := host.issue(TITLE, BODY), "go")
        wait_for(lambda: project.links(key) and watched(project.state(key)), 180)
        [(number, _, _)] = host.pulls()
        host.say_on_pull(number, "Rename it.")
        wait_for(lambda: project.briefs("triage"))
        host.close_issue(key)
        assert "closed on its tracker" in stop_of(key)
        release.set()

        # A person's word overrules the tracker's, for that repair only.
        project.run(ticket=key).ends("delivered")
        host.say_on_pull(number, "Rename it again.")
        assert "closed on its tracker" in stop_of(key)
        assert len(project.briefs("triage")) == 2
        daemon.terminate()
        assert daemon.wait(20) == 0
    assert "410" not in output(project)
