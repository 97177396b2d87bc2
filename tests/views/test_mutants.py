"""How surviving mutants are shown."""

import json

import pytest

from scarsd.contracts.mutants import Mutant
from scarsd.ledger.entries import MutantTrial, Mutated
from scarsd.views import sarif
from tests.support.story import Story
from tests.views.test_cautions import VIEWS

READ_BY_PEOPLE = [view for view in VIEWS if view != "json"]


def mutated(project, *outcomes, code="cents > 5000", **fields):
    story = Story(project).fixed(b"ONE = 1\nTWO = 2\nTHREE = 3\n")
    mutant = Mutant(path="a.py", line=2, start=0, end=1, replacement="", code=code)
    trials = tuple(MutantTrial(mutant=mutant, outcome=outcome, runs=()) for outcome in outcomes)
    story.journal.record(Mutated(tree=story.state.change.tree, trials=trials, **fields))
    return story


def test_every_view_names_the_survivor_and_what_was_not_tried(project):
    story = mutated(project, "survived", "rejected", "untried", over_limit=4, hunks_only={"b.rb": "it is Ruby"})
    for view in READ_BY_PEOPLE:
        text = " ".join(VIEWS[view](story).replace("\\", "").split())
        for words in ("1 line could be wrong", "a.py:2", "still pass with", "5000", "4 wrong versions left", "is Ruby"):
            assert words in text, view


def test_every_view_says_when_none_survived(project):
    story = mutated(project, "rejected", "rejected")
    assert all("rejected all 2 wrong versions" in VIEWS[view](story) for view in READ_BY_PEOPLE)


def test_page_and_sarif_put_a_survivor_at_its_line(project):
    story = mutated(project, "survived")
    diff = VIEWS["page"](story).partition('class="diff"')[2]
    assert diff.index("TWO") < diff.index("cents &gt; 5000") < diff.index("THREE")
    [result] = json.loads(sarif.render([link.entry for link in story.journal.links], None))["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("pinned", "warning")
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 2}


@pytest.mark.parametrize(
    ("view", "shown"),
    [("markdown", "`` `<img>` ``"), ("pull request", "`` `<img>` ``"), ("page", "<code>`&lt;img&gt;`</code>")],
)
def test_a_survivors_code_stays_text(project, view, shown):
    assert shown in VIEWS[view](mutated(project, "survived", code="`<img>`"))
