"""What a reader is told beside the verdict."""

import pytest

from scarsd.cli.terminal.outcome import print_outcome
from scarsd.contracts.settings import TeamCondition
from scarsd.contracts.suite import AssertionChange
from scarsd.contracts.team import TeamGate
from scarsd.ledger.entries import Resumed
from scarsd.ledger.entries.statements import Submitted
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.trackers import posts
from scarsd.views.cautions import cautions
from scarsd.views.markdown import as_markdown
from scarsd.views.outcome import describe
from scarsd.views.page.render import render
from scarsd.views.posts import receipt_in_brief
from scarsd.views.summary import summarize
from tests.support.ledgers import WITNESS, config, fixed
from tests.support.story import Story, screen


def told(history):
    return list(cautions(history.state, GateStatus(history.state)))


def test_the_usual_proof_needs_no_caution():
    assert told(fixed().prove().judge("pass")) == []


def test_each_way_of_asking_for_less_is_named():
    lax = fixed(review={"independence": "process"}, sandbox={"backend": "none"}).prove(weak_witnesses=(WITNESS,))
    for caution, words in zip(told(lax), ("own model", "could not load", "without a sandbox"), strict=True):
        assert words in caution


def test_submitted_evidence_is_named_only_where_it_counted():
    conditions = {
        "lenient": TeamCondition(holds="ALL(ci.failures == 0)", evidence="submitted"),
        "strict": TeamCondition(holds="ci.failures == 0", evidence="signed"),
    }
    history = fixed().prove().add(Submitted(person="ci@example.org", tree="fix", values={"ci.failures": "0"}))
    history.state.opened = history.state.opened.model_copy(update={"gate": TeamGate(conditions=conditions)})
    assert told(history) == ["lenient rests on evidence that scarsd did not observe, submitted by ci@example.org."]


def test_a_later_sandbox_does_not_hide_work_that_was_done_without_one():
    history = fixed(sandbox={"backend": "none"}).add(Resumed(config=config()))
    assert told(history) == ["An earlier worker's commands ran without a sandbox."]


def test_a_commit_that_is_delivered_again_is_not_taken_to_name_the_whole_record():
    history = fixed().prove().judge("pass").deliver()
    assert told(history) == []
    assert "does not name the rest" in told(history.reopen("Why?").sort("defend").deliver())[0]


def terminal(story):
    console = screen()
    print_outcome(console, describe(story.repo, story.state))
    return console.file.getvalue()


VIEWS = {
    "terminal": terminal,
    "json": lambda story: summarize(story.repo, story.state).model_dump_json(),
    "markdown": lambda story: as_markdown(summarize(story.repo, story.state), story.state),
    "page": lambda story: render(story.repo, story.journal),
    "pull request": lambda story: posts.as_markdown(receipt_in_brief(story.state, "c" * 40, [])),
}


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_shows_every_caution(project, view):
    text = VIEWS[view](Story(project).fixed(witnesses=(WITNESS,), weak_witnesses=(WITNESS,)).disputed("Off by one"))
    assert "rejection of this tree still stands" in text
    assert "none was seen to fail an assertion" in text


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_shows_assertions_old_beside_new(project, view):
    place = {"path": "tests/test_a.py", "test": "test_a", "line": 3}
    changes = AssertionChange(**place, old="assert gone", new=None), AssertionChange(**place, old="was", new="loosened")
    text = VIEWS[view](Story(project).fixed(assertions=changes))
    assert all(part in text for part in ("test_a", "assert gone", "loosened"))


def test_a_critics_words_stay_text_in_markdown(project):
    story = Story(project).fixed().disputed("<img src=x>\n# @all")
    [line] = [line for line in VIEWS["markdown"](story).splitlines() if "still stands" in line]
    assert line.startswith("- ` ")
    assert line.endswith("a.py: <img src=x> # @all `")
