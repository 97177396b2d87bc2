"""New work is opened under the current rules, and a ticket keeps those that it was opened under."""

import pytest

from scarsd.contracts.versions import CURRENT_RULES
from scarsd.workspace.runners.pytest import Pytest
from tests.support.branches import give_feedback
from tests.support.library import FIXED, NEW_TEST, triage


def rules(project, ticket="T-1"):
    return project.scarsd("verify", ticket, "--json").json["rules"]


def open_under_the_first_rules(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("scarsd.orchestrator.intake.ticket.CURRENT_RULES", 1)
        project.run("--plan-only").ends("waiting")
    assert rules(project) == 1


def test_starting_over_and_a_check_take_the_current_rules(project, monkeypatch):
    open_under_the_first_rules(project, monkeypatch)
    project.run("--plan-only", "--fresh").ends("waiting")
    project.git("switch", "-qc", "theirs")
    project.commit({"library/loans.py": FIXED, "tests/test_late.py": NEW_TEST})
    check = project.scarsd("check", "theirs", "--no-critic", "--json").ends("passed").json["ticket"]
    assert rules(project) == rules(project, check) == CURRENT_RULES


@pytest.mark.slow
def test_a_resume_a_reopening_and_a_rerun_keep_the_tickets_rules(project, monkeypatch):
    asked, read = set(), Pytest.read

    def spying_read(self, raw, files, rules):
        asked.add(rules)
        return read(self, raw, files, rules)

    monkeypatch.setattr(Pytest, "read", spying_read)
    project.script["triage"] = [triage("defend")]
    open_under_the_first_rules(project, monkeypatch)
    project.scarsd("approve", "T-1")
    project.run().ends("delivered")
    give_feedback(project).ends("delivered")
    assert project.scarsd("verify", "T-1", "--rerun", "--json").json["rules"] == 1
    assert asked == {1}
