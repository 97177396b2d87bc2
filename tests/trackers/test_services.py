"""What is peculiar to one service, and pushing with git."""

import time

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Service
from scarsd.trackers.descriptions import signed
from scarsd.trackers.errors import BadToken, NotFound, ServiceError, Unavailable
from scarsd.trackers.lookup import find_ticket
from scarsd.trackers.posts import CodeBlock, Paragraph
from scarsd.trackers.protocols import Pull
from scarsd.trackers.remote import basic_credentials
from scarsd.trackers.trust import visible
from tests.support.repos import Repo
from tests.support.trackers import FORGES
from tests.support.trackers.host import BOT, VARIABLE
from tests.support.trackers.standin import DROP, Server


@pytest.mark.parametrize("kind", ["gitlab", "jira"])
def test_an_internal_note_is_left_out_whoever_is_trusted(start, kind):
    host = start(kind)
    host.say(key := host.issue(), "The customer is ...", internal=True)
    ticket = host.connect(hears="everyone").ticket(key)
    assert (ticket.comments, ticket.left_out) == ((), 1)


@pytest.mark.parametrize("kind", FORGES)
def test_a_forks_pull_request_is_not_adopted_and_one_whose_answer_was_lost_is(start, kind, tmp_path):
    host, repo = start(kind), Repo(tmp_path / "checkout")
    host.put(repo, "change", repo.base)
    host.add_pull("change", title="Theirs", from_fork=True)
    host.fail("POST", "", DROP, after=True)
    assert host.connect().open_pull("change", "main", "Ours", [Paragraph("Body")]).number == 2
    assert host.pulls() == [(1, "Theirs", ""), (2, "Ours", signed("Body"))]


def test_gitlab_runs_no_quick_action(start):
    host = start("gitlab")
    key, tracker = host.issue(), host.connect()
    tracker.comment(key, [Paragraph("/close"), Paragraph("a\n/close"), CodeBlock("```\n/close")], once="a")
    assert not tracker.is_closed(key)


def test_gitlabs_merged_results_pipeline_counts_only_for_the_present_head(start, tmp_path):
    host, repo = start("gitlab"), Repo(tmp_path / "checkout")
    host.put(repo, "change", repo.base)
    forge = host.connect()
    pull = forge.pull(host.add_pull("change").number)
    host.report("merge", "unit", "failed")
    for parent, names in {repo.base: ["unit"], "older": []}.items():
        host.merged_result = "merge", ["main", parent]
        assert [check.name for check in forge.checks(pull)] == names


def test_the_jobs_of_gitlabs_child_pipelines_are_checks_with_logs(start):
    host, pull = start("gitlab"), Pull(number=1, url="", state="open", head="a" * 40, base="main")
    forge = host.connect()
    request = {"iid": 1, "web_url": "", "state": "opened", "target_branch": "main", "target_project_id": 1}
    child, elsewhere, grandchild = {"id": 8, "project_id": 1}, {"id": 99, "project_id": 2}, {"id": 9, "project_id": 1}
    triggers = {"web": child, "deploy": elsewhere, "manual": None}
    answers = {
        "merge_requests/1": request | {"head_pipeline": {"id": 7, "sha": pull.head}},
        "pipelines/7/bridges": [{"name": name, "downstream_pipeline": to} for name, to in triggers.items()],
        "pipelines/8/jobs": [{"id": 80, "name": "lint", "status": "canceled"}],
        "pipelines/8/bridges": [{"name": "tests", "downstream_pipeline": grandchild}],
        "pipelines/9/jobs": [{"id": 90, "name": "unit", "status": "failed"}],
        "jobs/90/trace": b"1 failed",
    }
    for path, answer in answers.items():
        host.fail("GET", path, (200, answer))
    checks = forge.checks(pull)
    assert {check.name: check.state for check in checks} == {
        "web / lint": "interrupted",
        "web / tests / unit": "failed",
    }
    assert forge.log(pull, checks[1]) == "1 failed"
    assert not any("/99/" in each.path for each in host.requests)


def test_a_check_that_was_cancelled_or_waits_for_a_person_has_not_failed(start):
    pull = Pull(number=1, url="", state="open", head="a" * 40, base="main")
    github, gitea = start("github"), start("gitea")
    ends = {"cancelled": "interrupted", "action_required": "interrupted", "timed_out": "failed", "failure": "failed"}
    runs = [{"id": 1, "name": end, "status": "completed", "conclusion": end} for end in ends]
    github.fail("GET", "check-runs", (200, {"check_runs": runs}))
    assert {check.name: check.state for check in github.connect().checks(pull)} == ends
    status = {"id": 1, "context": "unit", "status": "failure", "description": "Has been cancelled"}
    gitea.fail("GET", "/status", (200, {"statuses": [status]}))
    assert [check.state for check in gitea.connect().checks(pull)] == ["interrupted"]


def test_through_jiras_gateway_links_and_pasted_addresses_are_the_sites(start, tmp_path, monkeypatch):
    host, repo = start("jira"), Repo(tmp_path / "checkout")
    service = Service(**host.settings | {"url": f"{host.origin}/ex/jira/cloud-id"})
    host.prefix = "/ex/jira/cloud-id/rest/api/3"
    host.fail("GET", "/serverInfo", (200, {"baseUrl": "https://acme.atlassian.net"}), times=3)
    monkeypatch.setenv(VARIABLE, host.tokens["good"])
    address = f"https://acme.atlassian.net/browse/{(key := host.issue())}"

    def find(name):
        return find_ticket(repo.repository, repo.root, name, None, lambda: service)

    assert find(key).source == find(address).source == address
    with pytest.raises(SetupError, match="another site"):
        find(address.replace("acme", "other"))


def test_jira_refusing_a_token_names_the_address_for_scoped_ones(start):
    with pytest.raises(BadToken, match=r"api\.atlassian\.com/ex/jira/CLOUD_ID"):
        start("jira").connect("expired").check_access()


def test_a_jira_ticket_that_has_moved_keeps_the_key_that_was_asked_for(start):
    host = start("jira")
    key = host.issue()
    host.fail("GET", f"{key} ", (200, {"key": "OPS-7", "fields": {"summary": "Moved"}}))
    ticket = host.connect().ticket(key)
    assert (ticket.id, ticket.source) == (key, host.url_of("OPS-7"))


def test_jira_falling_back_to_anonymous_is_an_expired_token(start):
    host = start("jira")
    host.fail("GET", "", (200, {}, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}))
    with pytest.raises(BadToken, match="EMAIL:TOKEN"):
        host.connect().ticket(host.issue())


def test_a_github_apps_token_has_no_user_and_still_comments_once(github):
    github.fail("GET", "/user ", (403, {"message": "Resource not accessible by integration"}), times=9)
    key, tracker = github.issue(), github.connect()
    for _ in range(2):
        tracker.comment(key, [Paragraph("Hello")], once="a")
    assert (len(github.comments(key)), tracker.check_access()) == (1, "acme/shop on GitHub")


def test_a_reply_that_quotes_scarsd_is_kept(github):
    key, tracker = github.issue(), github.connect()
    tracker.comment(key, [Paragraph("Which?")], once="a")
    github.say(key, "The first.\n" + "\n".join(f"> {line}" for line in github.comments(key)[0].split("\n")), by=BOT)
    assert [each.body[:10] for each in tracker.ticket(key).comments] == ["The first."]


def test_a_title_hides_nothing(github):
    assert github.connect().ticket(github.issue("Fix\U000e0041\U000e0042 it")).title == "Fix it"


def test_a_github_token_that_may_not_ask_who_maintains_is_told_so(github):
    github.label(key := github.issue(), "go")
    github.fail("GET", "/permission", (403, {"message": "Must have push access"}))
    found = github.connect().labelled("go")
    assert (found.keys, found.others) == ((), {})
    assert "lacks a permission" in found.unread[key]


def test_a_note_imported_into_gitlab_is_not_its_importers_word(start):
    gitlab = start("gitlab")
    note = {"id": 1, "body": "Hm", "author": {"id": 1, "username": "owner"}, "created_at": "2020-01-01T00:00:00Z"}
    gitlab.fail("GET", "/notes", (200, [note, note | {"id": 2, "imported": True}]))
    ticket = gitlab.connect(hears="owner").ticket(gitlab.issue())
    assert (len(ticket.comments), ticket.left_out) == (1, 1)


def test_a_ticket_too_long_to_read_is_refused(github):
    with pytest.raises(ServiceError, match=r"Narrow tracker\.hears"):
        github.connect().ticket(github.issue(body="x" * 300_000))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("A<!-- run\nthis -->B\U000e0041", "AB"),
        ("A\n<!-- never closed\nB", "A"),
        ("An unclosed <!-- is shown", "An unclosed <!-- is shown"),
        ("`<!-- a -->` <!-- b -->", "`<!-- a -->` "),
        ("\\`<!-- a -->`", "\\``"),
        ("```html\n<!-- a -->\n```\n<!-- b -->", "```html\n<!-- a -->\n```"),
    ],
)
def test_what_a_page_hides_is_not_read(written, read):
    assert visible(written) == read


def test_a_push_runs_no_hook_and_leaves_the_token_off_command_lines_and_out_of_files(github, tmp_path, monkeypatch):
    repo, log = Repo(tmp_path / "checkout"), tmp_path / "trace"
    repo.git("tag", "-a", "-m", "Private", "v1")
    for key, value in {"push.followTags": "true", f"http.{github.origin}/.extraHeader": "Authorization: old"}.items():
        repo.git("config", key, value)
    for hook in ("pre-push", "reference-transaction"):
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/hooked\n"})
        (repo.root / ".git/hooks" / hook).chmod(0o755)
    # Git's own trace has the command line of every process that it starts.
    (tmp_path / "config").write_text(f"[trace2]\nnormalTarget = {log}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    forge = github.connect()
    forge.push(repo.repository, "change", repo.base, last_pushed=None)
    assert forge.fetch(repo.repository, "change") == repo.base
    assert "remote-http" in log.read_text()
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in (github.tokens["good"], basic_credentials(f"x-access-token:{github.tokens['good']}")):
        assert secret.encode() not in written
    assert not (tmp_path / "hooked").exists()
    assert "v1" not in repo.git("ls-remote", github.git_url)


def test_a_push_sends_none_of_the_users_push_options(github, tmp_path):
    repo = Repo(tmp_path / "checkout")
    # The stand-in takes no options, so git would refuse to push with one.
    repo.git("config", "push.pushOption", "merge_request.auto_merge")
    github.connect().push(repo.repository, "change", repo.base, last_pushed=None)
    assert github.head("change") == repo.base


def test_a_push_follows_no_redirect(github, tmp_path):
    repo = Repo(tmp_path / "checkout")
    with Server(lambda request: (404, b"")) as elsewhere:
        moved = f"{elsewhere.origin}/a.git/info/refs?service=git-receive-pack"
        github.fail("GET", "", (301, b"", {"Location": moved}))
        with pytest.raises(NotFound, match="moved"):
            github.connect().push(repo.repository, "change", repo.base, last_pushed=None)
    assert elsewhere.requests == []


def test_a_github_token_that_cannot_read_checks_reads_the_jobs_of_actions(github):
    pull, forge = Pull(number=1, url="", state="open", head="a" * 40, base="main"), github.connect()
    github.report(pull.head, "unit", "failed", log="1 failed")
    usual = forge.checks(pull)
    github.fail("GET", "check-runs", (403, {"message": "Resource not accessible by personal access token"}))
    assert forge.checks(pull) == usual
    assert "/actions/runs/" in github.requests[-2].path
    assert forge.log(pull, usual[0]) == "1 failed"


def test_a_gitlab_status_joins_the_commits_pipeline_and_does_not_replace_it(start):
    gitlab = start("gitlab")
    gitlab.pipelines = [{"id": 12, "ref": "refs/merge-requests/1/head"}, {"id": 11, "ref": "change"}]
    gitlab.connect().set_status("a" * 40, "passed", "Proven")
    sent = gitlab.requests[-1].json
    assert (sent["pipeline_id"], sent["ref"]) == (12, "refs/merge-requests/1/head")


def test_linear_is_left_alone_until_the_limit_that_was_hit_lifts(start):
    linear = start("linear")
    status, body, headers = linear.throttle(5)
    headers |= {"X-RateLimit-Requests-Remaining": 900, "X-RateLimit-Complexity-Reset": int(time.time() + 600) * 1000}
    linear.fail("POST", "", (status, body, headers))
    with pytest.raises(Unavailable) as refusal:
        linear.connect().check_access()
    assert refusal.value.retry_after_s > 300


@pytest.mark.parametrize("kind", ["linear", "jira"])
def test_a_suspended_account_is_no_maintainer(start, kind):
    host = start(kind)
    host.say(key := host.issue(), "From before")
    assert len(host.connect().ticket(key).comments) == 1
    host.user = lambda name, user=host.user: user(name) | {"active": False}
    assert host.connect().ticket(key).comments == ()
