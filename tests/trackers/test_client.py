"""Retries, limits, and where a token may go."""

import pytest

from scarsd.contracts.settings import Service
from scarsd.trackers.adapters import client
from scarsd.trackers.errors import BadToken, ServiceError, Unavailable
from scarsd.trackers.posts import Paragraph
from scarsd.trackers.services import open_tracker
from tests.support.trackers.standin import DROP, Server

HELLO = [Paragraph("Hello")]
# A comment's POST on each service. Linear's queries are POSTs too.
COMMENTING = ("POST", "comment |comments |notes |mutation")


@pytest.fixture
def elsewhere():
    with Server(lambda request: (200, [])) as server:
        yield server


def test_a_short_rate_limit_is_waited_out_even_by_a_post(host):
    key, tracker = host.issue(), host.connect()
    host.fail(*COMMENTING, host.throttle(30))
    tracker.comment(key, HELLO, once="a")
    assert len(host.comments(key)) == 1
    assert tracker.waits == [pytest.approx(25, abs=7)]


def test_a_long_rate_limit_is_an_error_that_says_how_long(host):
    tracker = host.connect()
    host.fail("*", "", host.throttle(1770))
    with pytest.raises(Unavailable, match=r"rate limit .* 30 min") as caught:
        tracker.labelled("scarsd")
    assert (caught.value.retry_after_s, tracker.waits) == (pytest.approx(1770, abs=30), [])


def test_a_read_is_retried_with_longer_waits_and_then_given_up(host):
    key, tracker = host.issue(), host.connect()
    for answer in (DROP, (502, b"<html>"), (503, b"", {"Retry-After": 7})):
        host.fail("*", "", answer)
    assert not tracker.is_closed(key)
    assert tracker.waits == [0.5, 1, 7]
    host.fail("*", "", (500, {}), times=client.ATTEMPTS)
    with pytest.raises(Unavailable, match="500"):
        tracker.is_closed(key)


@pytest.mark.parametrize("answer", [DROP, (503, b"", {"Retry-After": 1})])
def test_a_comment_whose_answer_is_lost_is_not_posted_twice(host, answer):
    key, tracker = host.issue(), host.connect()
    host.fail(*COMMENTING, answer, after=True)
    tracker.comment(key, HELLO, once="a")
    host.fail(*COMMENTING, answer)
    with pytest.raises(Unavailable):
        tracker.comment(key, HELLO, once="b")
    assert len(host.comments(key)) == 1


def test_a_paging_link_cannot_lead_to_another_host(github, elsewhere):
    key = github.issue()
    for number in range(4):
        github.say(key, str(number))
    github.fail("GET", "comments", (200, [], {"Link": f'<{elsewhere.origin}/steal?page=2>; rel="next"'}))
    assert [each.body for each in github.connect().ticket(key).comments] == ["3"]
    assert elsewhere.requests == []


def test_a_redirect_is_followed_at_home_and_refused_elsewhere(github, elsewhere):
    old, new, tracker = github.issue("Old"), github.issue("Moved"), github.connect()
    github.fail("GET", "", (301, {}, {"Location": f"/api/v3/repos/acme/shop/issues/{new}"}))
    assert tracker.ticket(old).title == "Moved"
    github.fail("GET", "", (301, {}, {"Location": f"{elsewhere.origin}/a?signature=hush"}))
    with pytest.raises(ServiceError, match=f"redirects to {elsewhere.origin}/a, which"):
        tracker.ticket(old)
    assert elsewhere.requests == []


def test_a_post_that_a_redirect_would_turn_into_a_get_is_not_taken_for_done(github):
    github.fail(*COMMENTING, (301, {}, {"Location": "/api/v3/repos/acme/shop/issues/1/comments"}))
    with pytest.raises(ServiceError, match="redirects"):
        github.connect().comment(github.issue(), HELLO, once="a")


def test_a_log_on_another_host_is_fetched_without_the_token_and_cut_with_its_size_stated(github):
    forge = github.connect()
    pull = forge.pull(github.add_pull("change").number)
    github.report(pull.head, "unit", "failed", "x" * 200_000 + github.tokens["good"])
    log = forge.log(pull, forge.checks(pull)[0])
    assert log.startswith("[The last 20,000 characters of a log of 200,023 bytes]\nxxx")
    assert log.endswith("xxx[token]")
    [request] = github.storage.requests
    assert not {"authorization", "cookie"} & set(map(str.lower, request.headers))


def test_the_token_is_neither_read_from_a_ticket_nor_posted_nor_shown_in_an_error(github):
    token, tracker = github.tokens["good"], github.connect()
    key = github.issue(body=f"Use {token}")
    tracker.comment(key, [Paragraph(token)], once="a")
    github.fail("GET", "", (400, {"message": f"Bad header {token}"}))
    with pytest.raises(ServiceError, match=r"Bad header \[token\]"):
        tracker.ticket(key)
    assert (tracker.ticket(key).body, github.comments(key)[0][:7]) == ("Use [token]", "[token]")


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ((200, b"<html>Sign in</html>"), "did not answer as GitHub's API does"),
        ((200, b"[" * 100_000), "did not answer as"),
        ((200, {"message": "Hello"}), "did not answer as"),
        ((200, b" " * (2 << 20)), "over 1 MiB"),
        ((200, [], {"Link": '</again?page=1>; rel="next"'}), "over 5 pages"),
        ((302, b"", {"Location": "/again"}), "without end"),
        ((302, b""), "answered 302"),
    ],
    ids=range(7),
)
def test_an_answer_that_is_no_list_of_tickets_is_never_taken_for_an_empty_one(github, monkeypatch, answer, complaint):
    monkeypatch.setattr(client, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(client, "MAX_PAGES", 5)
    github.fail("GET", "", answer, times=10)
    with pytest.raises(ServiceError, match=complaint):
        github.connect().labelled("scarsd")


def test_text_that_cannot_be_stored_or_shown_is_cleaned(github):
    ticket = github.connect().ticket(github.issue("A\x1b[2J\nB \ud800", "One\r\nTwo\x00"))
    assert (ticket.title, ticket.body) == ("A B \ufffd", "One\nTwo")


@pytest.mark.parametrize("environ", [{}, {"T": " "}, {"T": "one\ntwo"}])
def test_a_token_that_cannot_be_sent_is_refused(github, environ):
    with pytest.raises(BadToken, match=r"^T (is not set|holds a line break)"):
        open_tracker(Service(**github.settings | {"token_env": "T"}), environ)
