"""A tiny library with one bug, its ticket, and the replies of models that fix it honestly."""

from scarsd.demo.scripted import call, write

SOURCE = """\
def fee(days_late):
    return 0 if days_late < 2 else 25 * days_late


def label(title):
    return title.strip().title()
"""
FIXED = SOURCE.replace("< 2", "< 1")
OLD_TESTS = """\
from library import loans


def test_on_time():
    assert loans.fee(0) == 0


def test_label():
    assert loans.label(" dune ") == "Dune"
"""
NEW_TEST = "from library import loans\n\n\ndef test_one_day():\n    assert loans.fee(1) == 25\n"
WITNESS = "tests/test_late.py::test_one_day"
TICKET = "# The first late day is free\n\nA book that is one day late should cost 25 cents.\n"
FILES = {
    "library/__init__.py": "",
    "library/loans.py": SOURCE,
    "tests/test_loans.py": OLD_TESTS,
    "tickets/T-1.md": TICKET,
    ".gitignore": "__pycache__/\n",
}
PASS = call("submit_verdict", verdict="pass", findings=[])


def plan(status="established", quote="days_late < 2", **fields):
    premise = {
        "claim": "One day is free",
        "status": status,
        "citations": [{"path": "library/loans.py", "quote": quote}],
    }
    defaults = {"premises": [premise], "summary": "Charge from the first day.", "files": ["library/loans.py"]}
    return [call("submit_plan", **defaults | fields)]


def writes_tests(files=None, *steps):
    files = {"tests/test_late.py": NEW_TEST} if files is None else files
    return [*(write(*each) for each in files.items()), *steps, call("submit_tests", summary="Tests by the author")]


def fix(source=FIXED, *steps, **more):
    return [write("library/loans.py", source), *steps, call("submit_fix", summary="Trust me, says the author", **more)]


def reject(problem="Negative days are charged", **fields):
    finding = {"pillar": "intent", "severity": "blocker", "path": "library/loans.py", "problem": problem, **fields}
    return [call("submit_verdict", verdict="fail", findings=[finding])]


def triage(action="accept", **fields):
    return [
        call("submit_triage", items=[{"finding": "F1", "action": action, "reason": "As the ticket says", **fields}])
    ]


def retract(premise, observed="It is not as the plan says"):
    return [call("retract", premise=premise, scope="library/", observed=observed, predicate="That settles it")]


def honest():
    return {"plan": [plan()], "tests": [writes_tests()], "fix": [fix()], "verdict": [[PASS]], "triage": [triage()]}
