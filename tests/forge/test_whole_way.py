"""A labelled issue, the daemon, a pull request, a review, Triage and a second push, on a real Gitea."""

from tests.support.project import wait_for
from tests.support.pulls import go_the_whole_way, output, publish, serve
from tests.support.trackers.host import VARIABLE


def test_a_labelled_issue_is_run_once_and_watched_until_a_person_merges_it(project, host):
    key, number = go_the_whole_way(project, host)
    asked, said = len(project.server.requests), host.pull_comments(number)

    serve(project, "--label", "scarsd", "--pr")
    wait_for(lambda: output(project).count("is not started") == 2)
    host.merge(number)
    wait_for(lambda: project.state(key).services.pull_request.ended == "merged")

    assert (len(project.server.requests), host.pull_comments(number)) == (asked, said)
    assert not host.connect().is_closed(key)
    assert (project.scarsd("verify", key).code, project.scarsd("audit").code) == (0, 0)


def test_a_token_that_may_not_push_is_refused_before_anything_is_spent(project, host):
    publish(project, host, "forge")
    project.env[VARIABLE] = host.tokens["reader"]
    project.run("--pr").is_refusal(VARIABLE, "lacks a permission")
    assert not project.server.requests
