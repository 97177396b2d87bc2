"""What is pinned when a ticket opens, and what a later run may change."""

import pytest

from tests.support import library
from tests.support.library import TICKET


def test_a_dry_run_names_the_models_and_opens_nothing(project):
    outcome = project.scarsd("run", "T-1", "--dry-run", "--critic", "other-judge")

    assert outcome.code == 0
    assert "openai/other-judge" in outcome.out
    assert not project.links()
    assert not project.server.requests


def test_one_bad_ticket_stops_all_before_any_spending(project):
    project.scarsd("run", "T-1", "T-9").is_refusal("T-9")
    assert not project.server.requests


def test_a_missing_key_is_named(project):
    del project.env["SCRIPTED_KEY"]
    project.run().is_refusal("SCRIPTED_KEY")


def test_a_branch_that_is_taken_is_never_overwritten(project):
    project.git("branch", "scarsd/T-1")
    project.run().is_refusal("git branch -m scarsd/T-1")


def test_drift_is_reported_and_fresh_takes_it_up(project):
    project.run("--plan-only").ends("waiting")
    project.commit({"tickets/T-1.md": TICKET + "Weekends count too.\n"})
    project.configure(review={"independence": "process"})

    drift = project.run("--plan-only").ends("waiting").err
    assert "[review]" in drift
    assert "the ticket's text" in drift
    project.run("--base", "main").is_refusal("--fresh")

    project.run("--plan-only", "--fresh").ends("waiting")
    assert "Weekends count too" in project.briefs("plan")[1]


def test_an_unusable_baseline_stops_before_any_author_and_its_correction_keeps_the_plan(project):
    working = project.settings["tests"]["command"]
    project.configure(tests={"command": "no-such-runner {junit}"})
    project.run().is_refusal("no-such-runner")
    assert not project.briefs("tests")

    project.configure(tests={"command": working})

    project.run().ends("delivered")
    assert len(project.briefs("plan")) == 1


def test_workers_get_the_repositorys_own_prompt_and_notes_from_the_base_commit(project):
    project.commit({".scarsd/workers/plan.md": "Dig our way.", "AGENTS.md": "Money is in cents."})
    project.write({".scarsd/workers/plan.md": "Uncommitted."})

    project.run("--plan-only").ends("waiting")

    assert project.briefs("plan")[0].startswith("Dig our way.")
    assert "Money is in cents." in project.briefs("plan")[0]


def test_notes_and_cited_files_in_other_encodings_are_read_as_text(project):
    project.commit(
        {"docs/notes.md": "Prices are in €.\r\n".encode("cp1252"), "fees.txt": "One free day".encode("utf-16")}
    )
    premise = {
        "claim": "A day is free",
        "status": "established",
        "citations": [{"path": "fees.txt", "quote": "free day"}],
    }
    project.script["plan"] = [library.plan(premises=[premise])]
    (project.root / "AGENTS.md").symlink_to("docs/notes.md")
    project.git("add", "AGENTS.md")
    project.git("commit", "-m", "Link the notes")

    with pytest.warns(UnicodeWarning, match="AGENTS.md is not UTF-8, so it was read as Windows-1252"):
        project.run("--plan-only").ends("waiting")

    assert "Prices are in €.\n" in project.briefs("plan")[0]
    assert project.state().planning.offer.unfounded == ()
