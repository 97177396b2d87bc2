"""When a pull request counts as quiet, and what on it is new."""

from types import SimpleNamespace

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import Feedback
from scarsd.contracts.settings import Service, Watch
from scarsd.ledger.entries.services import HandedOver, PullAsked, PullWritten
from scarsd.ledger.outbox import is_left_to_a_person
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.services import PullRequestState
from scarsd.orchestrator.pull_requests.watcher import PullRequestWatcher, PullSnapshot, QuietPeriod
from scarsd.trackers.protocols import Check, Pull, Remark, TrustedRemarks
from tests.support.ledgers import History

PULL = Pull(number=1, url="", state="open", head="abc", base="main")
WATCH = Watch()


def seen(state="passed", *times, body="Hm"):
    remarks = tuple(Remark(id=str(at), author="ann", body=body, at=at) for at in times)
    return PullSnapshot(PULL, (Check(id="1", name="unit", state=state),), remarks)


def test_quiet_counts_from_the_push_or_the_last_comment_so_a_late_look_need_not_wait():
    assert QuietPeriod().left(seen(), 1000, WATCH, 1100) == 200
    assert QuietPeriod().left(seen("failed", 1250), 1000, WATCH, 1300) == 250
    assert QuietPeriod().left(seen("failed", 1250), 1000, WATCH, 9000) < 0


def test_a_check_that_ends_or_an_edit_starts_the_wait_again():
    quiet_period = QuietPeriod()
    assert quiet_period.left(seen("pending", 10), 0, WATCH, 1000) > 0
    assert quiet_period.left(seen("failed", 10), 0, WATCH, 1060) == 300
    assert quiet_period.left(seen("failed", 10, body="Edited"), 0, WATCH, 1120) == 300
    assert quiet_period.left(seen("failed", 10, body="Edited"), 0, WATCH, 1420) == 0


def test_neither_a_check_that_never_ends_nor_a_clock_that_is_ahead_holds_triage_for_ever():
    assert QuietPeriod().left(seen("pending"), 0, WATCH, 3600) == 0
    quiet_period = QuietPeriod()
    assert [quiet_period.left(seen("passed", 10**9), 0, WATCH, now) for now in (500, 800)] == [300, 0]


def test_a_check_that_fails_again_on_the_same_commit_is_not_news_and_an_edited_comment_is():
    first = seen("failed", 10)
    known = {*first.new_failures(()), *first.new_comments(())}
    rerun = PullSnapshot(PULL, (Check(id="2", name="unit", state="failed"),), seen("failed", 10, body="Edited").remarks)
    assert (len(rerun.new_failures(known)), len(rerun.new_comments(known))) == (0, 1)
    assert len(PullSnapshot(PULL.model_copy(update={"head": "def"}), rerun.checks, ()).new_failures(known)) == 1


def look(state, remote):
    """At a quiet pull request with one new comment, whose branch is at `remote`."""
    forge = SimpleNamespace(
        pull=lambda number: PULL,
        checks=lambda pull: [],
        remarks=lambda number: TrustedRemarks(remarks=seen("passed", 10).remarks, left_out=0),
        fetch=lambda repo, branch: remote,
    )
    written = PullWritten(number=1, url="", into="main", commit=PULL.head)
    pull_request = PullRequestState(PullAsked(forge=Service(), into="main", watch=WATCH), pull=written)
    return PullRequestWatcher(None, None)._look(state, pull_request, forge)


def test_a_bot_that_answers_every_answer_is_left_to_a_person():
    state, answered = History().state, Reopening((Feedback(text="Thanks!", author="bot", outside_id="1"),))
    state.delivery.reopenings += [answered] * 9
    assert not is_left_to_a_person(state, WATCH)
    state.delivery.reopenings.append(answered)
    assert isinstance(look(state, PULL.head), HandedOver)
    assert not is_left_to_a_person(state, Watch(repairs=3))


def test_feedback_on_a_branch_that_is_gone_does_not_pass_for_silence():
    assert look(History().state, "newer") is None
    with pytest.raises(SetupError, match="no branch scarsd/T-1"):
        look(History().state, None)


@pytest.mark.parametrize("now", ["open", "merged", "closed"])
def test_a_repair_stops_when_its_pull_request_ends(now):
    forge = SimpleNamespace(pull=lambda number: PULL.model_copy(update={"state": now}))
    written = PullWritten(number=1, url="", into="main", commit=PULL.head)
    pull_request = PullRequestState(PullAsked(forge=Service(), into="main", watch=WATCH), pull=written)
    news = PullRequestWatcher(None, None)._look_at_repair(History().state, pull_request, forge)
    assert [each.kind for each in news] == ([] if now == "open" else ["pull_ended", "stopped"])
