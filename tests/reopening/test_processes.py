"""A reopened ticket outlives the process that reopened it."""

from collections import Counter

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import Feedback
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.intake.reopen import for_feedback, reopen
from scarsd.orchestrator.intake.ticket import RunRequest
from scarsd.storage.locks import is_held
from tests.support.branches import add_commit, history, tip
from tests.support.kills import adopt_environment, run_doomed
from tests.support.library import FIXED, fix
from tests.support.project import wait_for

DOCUMENTED = f'"""Fees, in cents."""\n\n{FIXED}'
TITLE = "The first late day is free"
REPAIR = ("reopened", *("assigned", "responded") * 2, "proved", "assigned", "responded", "intended")


def test_a_kill_before_and_after_each_append_loses_nothing_and_does_nothing_twice(project, shared_zygote, monkeypatch):
    adopt_environment(project, monkeypatch)
    project.script["fix"] = [fix(), fix(DOCUMENTED)]
    first = project.run().ends("delivered").json["commit"]
    (review := project.home / "review.txt").write_text("Document the fee.")

    def kill(kind, moment, *options):
        run_doomed(project, shared_zygote, ("orchestrator", kind, 1, moment, 0), *options)

    for kind in REPAIR:
        for moment in ("before", "after"):
            kill(kind, moment, "--feedback", str(review))
            assert tip(project) == first
    kill("delivered", "before")
    repair = tip(project)
    add_commit(project, {"NOTES.md": "On top of what the ledger does not know to be delivered.\n"})

    assert project.run().ends("delivered").json["commit"] == repair
    assert history(project) == ["A person's commit", f"Address feedback: {TITLE}", TITLE]
    kinds = Counter(link.entry.body.kind for link in project.links())
    assert (kinds["reopened"], kinds["intended"], kinds["delivered"], kinds["attested"]) == (1, 2, 2, 7)
    assert sum(request.step == 0 for request in project.server.requests) == 7
    assert project.scarsd("verify", "T-1").code == 0


def test_the_daemon_takes_up_what_anyone_reopens_and_a_receipt_covers_every_delivery(project, monkeypatch):
    adopt_environment(project, monkeypatch)
    project.script["fix"] = [fix(), fix(DOCUMENTED)]
    project.run().ends("delivered")
    repo = project.repository
    project.start("serve")
    wait_for(lambda: is_held(repo.state.daemon_lock))

    failed = Feedback(kind="check", author="docs", text="No docstring", context="D100 loans.py", outside_id="run/7")
    journal = Journal(Ledger(repo.state.ledger), "T-1")
    reopened = for_feedback(repo, journal.state, [failed], RunRequest())
    reopen(repo, journal, reopened)
    wait_for(lambda: project.state().delivery.end, 120)

    [(feedback, decision)] = project.state().delivery.reopening.answers
    assert (feedback.outside_id, decision.action) == ("run/7", "accept")
    assert all(words in project.briefs("triage")[0] for words in ("The check docs failed", "D100 loans.py"))
    journal.refresh()
    with pytest.raises(SetupError, match="just moved on"):
        reopen(repo, journal, reopened)
    journal.ledger.close()

    project.commit({"UPSTREAM.md": "News.\n"})
    project.run("--rebase").ends("delivered")
    assert (history(project), project.delivered("library/loans.py")) == ([TITLE], DOCUMENTED)
    assert project.scarsd("export", "T-1", "-o", receipt := str(project.home / "T-1.receipt")).code == 0
    assert (project.scarsd("verify", receipt, "--rerun").code, project.scarsd("audit").code) == (0, 0)
