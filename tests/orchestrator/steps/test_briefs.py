"""What workers are told, and what they can try, in whole runs."""

from scarsd.demo.scripted import bash, call
from tests.support.library import FIXED, NEW_TEST, PASS, fix, triage, writes_tests

TABLE = """\
import pytest
from library import loans


@pytest.mark.parametrize("books", range(1, 41))
def test_many_books(books):
    assert books * loans.fee(1) == books * 25  # The table's line.


def test_the_last_by_name():
    assert loans.fee(1) > 0  # The last line.
"""
REPRO = "from library import loans\n\n\ndef test_three_days():\n    assert loans.fee(3) == 75\n"
BROKEN = FIXED.replace("25 * days_late", "25")


def finding(severity, problem, **fields):
    return {"pillar": "intent", "severity": severity, "path": "library/loans.py", "problem": problem, **fields}


def test_a_table_of_cases_is_one_traceback_and_one_witness_with_a_count(project):
    project.script["tests"] = [writes_tests({"tests/test_table.py": TABLE})]

    project.run().ends("delivered")

    (fixer,), (critic,) = project.briefs("fix"), project.briefs("verdict")
    assert (fixer.count("The table's line"), fixer.count("The last line")) == (1, 1)
    assert "tests/test_table.py::test_many_books (40 cases)" in fixer
    assert "41 tests: tests/test_table.py::test_many_books (40 cases), tests/test_table.py::test_the_last" in critic
    assert "output over 20,000 bytes" in fixer


def test_a_second_review_is_told_of_the_first_and_nothing_from_an_author(project):
    repro = {"path": "tests/test_three.py", "content": REPRO}
    findings = [finding("blocker", "Every fee is 25", repro=repro), finding("note", "The docstring is missing")]
    project.script.update(
        tests=[writes_tests({"tests/test_late.py": NEW_TEST})],
        fix=[fix(BROKEN), fix(FIXED)],
        verdict=[[call("submit_verdict", verdict="fail", findings=findings)], [PASS]],
        triage=[triage(job="fix")],
    )

    project.run().ends("delivered")

    first, second = project.briefs("verdict")
    assert "since the last rejected tree" not in first
    assert "The docstring is missing" in second.partition("# Earlier notes")[2]
    assert "tests/test_three.py, for the blocker in library/loans.py. It failed then, and now passes" in second
    since = second.partition("since the last rejected tree")[2]
    assert "-    return 0 if days_late < 1 else 25\n" in since
    assert "test_late.py" not in since
    assert not any(prose in second for prose in ("Trust me", "by the author", "Charge from the first day"))


def test_a_critic_compares_old_and_new_code_and_the_recorder_says_which(project):
    probe = "python -c 'from library import loans; print(loans.fee(1))'"
    steps = [call("bash", command=f"{probe} > /tmp/old", base=True), bash(f"{probe} | diff /tmp/old -"), PASS]
    project.script["verdict"] = [steps]

    project.run().ends("delivered")

    assert "< 0\n---\n> 25" in project.server.requests_for("verdict")[-1].last
    shown = project.scarsd("tail", "T-1").out
    assert (shown.count("(base) $ python"), shown.count("$ python"), shown.count("base: true")) == (1, 2, 0)
    project.scarsd("report", "T-1", "-o", str(project.home / "page.html"))
    assert "(base) $ python" in (project.home / "page.html").read_text()
