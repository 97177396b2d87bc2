import pytest

from scarsd.cli.terminal.outcome import print_outcome
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import Note
from scarsd.ledger import entries
from scarsd.storage.locks import held
from scarsd.views.outcome import describe
from tests.support.story import HOSTILE, WITNESS, Story, screen


def outcome_of(story, *, terminal=False):
    console = screen(terminal=terminal)
    print_outcome(console, describe(story.repo, story.state))
    return console.file.getvalue()


def test_a_delivery_shows_its_proof_and_the_claim_beside_the_count(project):
    text = outcome_of(Story(project).fixed(weak_witnesses=(WITNESS,)).passed().delivered())
    for part in ("A test fails without the fix", f"{WITNESS} (weak)", "claimed 3 new tests, and scarsd saw 1", "$1.00"):
        assert part in text
    assert "New dependencies: left-pad" in text


def test_a_counter_offer_shows_its_citations(project):
    text = outcome_of(Story(project).offer("contradicted", files=()))
    for part in ("The claim (contradicted)", "a.py at cccccccccccc\n      QUOTED = 1", "Counter-offer"):
        assert part in text


@pytest.mark.parametrize(("usd", "shown"), [(None, "price unknown"), (0.001, "under $0.01")])
def test_only_what_is_free_costs_nothing(project, usd, shown):
    text = outcome_of(Story(project, usd=usd).offer("unknown"))
    assert shown in text
    assert "$0.00" not in text


def test_a_models_words_are_shown_and_not_obeyed(project):
    stories = (
        Story(project, title=HOSTILE).fixed().disputed(HOSTILE),
        Story(project, "T-2").offer("unknown", said=HOSTILE),
    )
    for story in stories:
        text = outcome_of(story, terminal=True)
        assert "[/bold][red]:smile:shown" in text
        assert not {"\x1b", "\x07", "\x9b"} & set(text)


def test_prose_is_wrapped_to_the_terminal_and_a_command_never_is(project):
    ticket = "T" * 60
    lines = outcome_of(Story(project, ticket).fixed().disputed("word " * 60), terminal=True).splitlines()
    assert f'  scarsd approve {ticket} --waive reviewed --because "..."' in lines
    assert "  blocker a.py:7 (intent)" in lines
    assert all(len(line) <= 80 for line in lines if not line.startswith("  scarsd "))


def test_a_review_that_outlives_its_run_says_what_it_can_still_cost(project):
    story = Story(project).fixed()
    critic = story.assign(Job.VERDICT)
    story.transcribe(critic, Note, text="Retrying")
    story.journal.record(entries.Stopped(because="Interrupted."))
    with held(story.repo.state.worker(critic).lock):
        assert "can still spend 4,000 tokens or $1.75" in outcome_of(story)
    assert "The review goes on" not in outcome_of(story)
