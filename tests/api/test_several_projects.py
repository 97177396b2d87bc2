"""`scarsd check` in a repository of several projects, with no settings."""

import pytest

FEES = "def fee(days):\n    return days * 2 if days > 1 else 0\n"
OLD_TEST = "from fees import fee\n\n\ndef test_old():\n    assert fee(3) == 6\n"
FILES = {
    "fees/pyproject.toml": "",
    "fees/fees.py": FEES,
    "fees/tests/test_old.py": OLD_TEST,
    "mail/pyproject.toml": "",
    "mail/letters.py": "GREETING = 'Dear'\n",
    "mail/tests/test_old.py": "import letters\n\n\ndef test_old():\n    assert letters.GREETING == 'Dear'\n",
    "maps/pyproject.toml": "",
    "maps/tests/test_old.py": "import not_installed\n",
}
FIX = {
    "fees/fees.py": FEES.replace("> 1", "> 0"),
    "fees/tests/test_new.py": "from fees import fee\n\n\ndef test_one_day():\n    assert fee(1) == 2\n",
}


@pytest.fixture
def check(new_project):
    project = new_project(FILES)

    def check(change, *args):
        project.git("switch", "-qc", "theirs")
        project.commit(change)
        return project, project.scarsd("check", "theirs", "--base", "main", "--no-critic", *args)

    return check


@pytest.mark.slow
def test_a_pass_names_the_projects_that_did_not_run_and_its_record_verifies(check):
    project, outcome = check(FIX | {"maps/routes.py": "FAST = True\n"}, "--json")

    assert outcome.ends("passed").json["witnesses"] == ["fees/tests/test_new.py::test_one_day"]
    assert "project in maps/, because the tests cannot be run on the base commit" in outcome.out
    assert "project in mail/, because the change touches nothing" in outcome.out
    assert project.scarsd("verify", outcome.json["ticket"]).code == 0


@pytest.mark.slow
def test_a_proof_in_one_project_does_not_cover_a_regression_in_another(check):
    _, outcome = check(FIX | {"mail/letters.py": "GREETING = 'Hi'\n"}, "--json")

    assert "no_regression" in outcome.ends("refused").open
