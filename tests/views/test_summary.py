import pytest

from scarsd.contracts.results import Decline, Job
from scarsd.contracts.transcript import Note
from scarsd.ledger import entries
from scarsd.views.outcome import situation
from scarsd.views.summary import summarize
from tests.support.story import WITNESS, Story


def summary_of(story):
    return summarize(story.repo, story.state)


def declined(story):
    return story.end(story.planned().assign(Job.TESTS), entries.Declined, result=Decline(reason="No way"))


def failed(story):
    return story.end(story.assign(Job.PLAN), entries.Failed, outcome="failed", reason="Bad key", permanent=True)


def test_a_delivered_ticket_has_its_branch_and_nothing_open(project):
    story = Story(project).fixed(flaky=("t::f",)).passed().delivered()
    summary = summary_of(story).model_dump(mode="json")
    assert (summary["status"], summary["case"], summary["open"]) == ("delivered", None, [])
    assert (summary["branch"], summary["commit"]) == ("scarsd/T-1", story.state.change.candidate.commit)
    assert set(summary["conditions"].values()) == {"true"}
    assert summary["witnesses"] == [WITNESS]
    assert [worker["role"] for worker in summary["workers"]] == ["archaeologist", "tdd", "tdd", "critic"]
    assert summary["spent"] == {"tokens": 4000, "usd": 1.0}
    assert (summary["notes"]["flaky"], summary["notes"]["new_dependencies"]) == (["t::f"], ["left-pad"])


@pytest.mark.parametrize(
    ("tell", "code", "commands"),
    [
        (lambda story: story.offer("unknown"), 3, ["approve T-1", "reject T-1 --because", "close T-1"]),
        (lambda story: story.offer("contradicted", files=()), 3, ["close T-1", "reject T-1 --because"]),
        (declined, 3, ["reject T-1 --because", "run T-1 --tdd MODEL", "close T-1"]),
        (lambda story: story.fixed().disputed(), 3, ["approve T-1 --waive reviewed --because", "reject", "close"]),
        (lambda story: story.fixed(removed=("t",)).passed(), 3, ["approve T-1 --waive tests_kept", "reject", "close"]),
        (lambda story: story.fixed(unfixed=(WITNESS,)), 1, ["run T-1 --rounds 2", "close T-1"]),
        (failed, 4, ["run T-1", "run T-1 --archaeologist MODEL"]),
        (lambda story: story.closed(), 0, []),
    ],
)
def test_each_halt_has_its_exit_code_and_its_answers(project, tell, code, commands):
    summary = summary_of(tell(Story(project, rounds=1)))
    assert summary.exit_code == code
    for answer, command in zip(summary.next, commands, strict=True):
        assert answer.command.startswith(f"scarsd {command}")


def test_a_ticket_with_work_left_is_running_only_while_it_has_a_driver(project):
    story = Story(project).planned()
    with story.driven():
        assert (summary_of(story).status, summary_of(story).case) == ("running", "ACTIVE_PROMISE")
    summary = summary_of(story)
    assert (summary.status, summary.exit_code, summary.next[0].command) == ("stalled", 4, "scarsd run T-1")


def test_a_waived_condition_stays_false_and_is_no_longer_open(project):
    story = Story(project).fixed(removed=("t::old",)).passed()
    assert [(each.condition, "t::old" in each.why) for each in summary_of(story).open] == [("tests_kept", True)]
    waiver = entries.Waived(condition="tests_kept", tree=story.state.change.candidate.tree, because="Obsolete")
    story.journal.record(waiver, actor="person a@example.org")
    summary = summary_of(story)
    assert (summary.conditions["tests_kept"], summary.open) == ("false", ())
    assert [(each.condition, each.by) for each in summary.waived] == [("tests_kept", "a@example.org")]


def test_spend_counts_a_worker_that_is_still_running(project):
    story = Story(project).planned()
    story.transcribe(story.assign(Job.TESTS), Note, text="Retrying")
    assert summary_of(story).spent.tokens == 2000


def test_a_branch_is_described_as_it_is_now(project):
    story = Story(project).fixed().passed().delivered()
    commit = story.state.delivery.end.commit

    def told():
        summary = summary_of(story)
        return situation(summary, story.state), [each.command for each in summary.next if "git" in each.command]

    assert told() == (f"Branch scarsd/T-1 is at {commit[:12]}.", ["git merge scarsd/T-1"])
    project.git("branch", "-f", "scarsd/T-1", project.base)
    assert "has moved" in told()[0]
    assert told()[1] == [f"git merge {commit[:12]}"]
    project.git("branch", "-D", "scarsd/T-1")
    assert "was deleted" in told()[0]
    assert told()[1] == [f"git branch scarsd/T-1 {commit[:12]}"]
    project.git("update-ref", "HEAD", commit)
    assert (summary_of(story).branch_state, told()[1]) == ("merged_and_deleted", [])
