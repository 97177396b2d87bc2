"""The adapter against a real Gitea."""

import pytest

from scarsd.trackers.inert import inert
from scarsd.trackers.posts import Code, CodeBlock, Paragraph, TableBlock
from tests.support.project import wait_for
from tests.support.repos import Repo
from tests.support.trackers import conformance
from tests.support.trackers.host import BOT, MAINTAINER, STRANGER

WORKFLOW = "on: push\njobs:\n  unit:\n    runs-on: none\n    steps:\n      - run: 'true'\n"


class TestTracker(conformance.TrackerConformance):
    pass


class TestForge(conformance.ForgeConformance):
    pass


def test_a_merge_closes_only_what_a_person_said_it_would(host, tmp_path):
    repo, forge = Repo(tmp_path / "checkout"), host.connect()
    host.put(repo, "main", repo.base)
    spared, meant = host.issue(), host.issue()
    text = f"Fixes #{spared}, closes {host.project}#{spared} and resolves: {host.url_of(spared)}"
    repo.commit({"a": ""}, f"Closes #{meant}")
    forge.push(repo.repository, "change", repo.commit({"b": ""}, inert(text)), last_pushed=None)
    host.merge(forge.open_pull("change", "main", text, [Paragraph(text), CodeBlock(text)]).number)
    # Commits are obeyed oldest first, and a later push's after those.
    last = host.issue()
    repo.git("checkout", "-q", forge.fetch(repo.repository, "main"))
    host.put(repo, "main", repo.commit({}, f"Closes #{last}"))
    wait_for(lambda: forge.is_closed(meant) and forge.is_closed(last))
    assert not forge.is_closed(spared)


def test_what_is_posted_is_shown_as_text(host):
    text = f"@{STRANGER} <img src=a.png> ![b](b.png) [c](c.html) #1 http://127.0.0.1/d.png ` | <b>e</b>"
    by_hand, by_scarsd = host.issue(), host.issue()
    host.say(by_hand, text)
    post = [Paragraph(text), TableBlock(["A"], [[text], [Code(text)]]), CodeBlock(text)]
    host.connect().comment(by_scarsd, post, once="a")
    live = ["<img", "<b>", 'c.html"', f'href="/{STRANGER}"', "/issues/1", 'href="http://127.0.0.1/d.png']

    def live_in(key):
        page = host.server.http.get(host.url_of(key)).text
        shown = page.rpartition('class="render-content markup"')[2].partition("raw-content")[0]
        assert STRANGER in shown
        return [mark for mark in live if mark in shown]

    assert (live_in(by_hand), live_in(by_scarsd)) == (live, [])


@pytest.mark.parametrize("bot", ["write", "admin"])
def test_one_who_may_only_read_is_no_maintainer(host, bot):
    host.call("PUT", f"/collaborators/{BOT}", permission=bot)
    host.call("PUT", f"/collaborators/{STRANGER}", permission="read")
    key = host.issue()
    host.say(key, "Outside", by=STRANGER)
    host.say(key, "Inside")
    assert [each.body for each in host.connect().ticket(key).comments] == ["Inside"]


def test_a_job_of_actions_is_a_check_whose_log_is_looked_for(host, tmp_path):
    repo, forge = Repo(tmp_path / "checkout"), host.connect()
    host.put(repo, "main", repo.base)
    forge.push(repo.repository, "change", repo.commit({".gitea/workflows/ci.yml": WORKFLOW}), last_pushed=None)
    pull = forge.open_pull("change", "main", "Add CI", [])
    wait_for(lambda: forge.checks(pull))
    [check] = forge.checks(pull)
    assert (check.state, "unit" in check.name) == ("pending", True)
    assert "should be the owner" in forge.log(pull, check)
    # There is no runner, so the owner finds the job, and it has no log yet.
    host.tokens["owner"] = host.server.tokens[MAINTAINER]
    assert f"Could not read the log of {check.name}" in host.connect("owner").log(pull, check)


def test_an_issue_is_run_from_its_address(host, project):
    host.attach(project)
    key = host.issue("The first late day is free", "One day late should cost 25 cents.", by=STRANGER)
    host.say(key, "Cents, not dollars.")
    project.run(ticket=host.url_of(key)).ends("delivered")
    assert "Cents, not dollars." in project.briefs("plan")[0]
    assert project.branches == [f"scarsd/{key}"]
