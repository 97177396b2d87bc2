"""The replies of the demo's scripted models. Their commands really run, and scarsd checks all that they claim."""

import shlex
import time

from scarsd.demo.sample import CODE, IN_MINUTES
from scarsd.demo.scripted import ModelReply, Request, Script, ScriptStep, bash, call, write

_TEST = """\
from durations import parse


def test_hours_and_minutes_add_up():
    assert parse("1h30m") == 5400
"""
_REPRO = """\
from durations import parse


def test_any_units_add_up():
    assert parse("2h15m") == 8100
    assert parse("1d1h1m1s") == 90061
"""
_STRICTER_TEST = f"""\
import pytest

{_TEST}

def test_a_part_without_a_unit_is_refused():
    with pytest.raises(ValueError):
        parse("1h30")
"""
_SPECIAL_CASED = CODE.replace("    found = ", '    if text == "1h30m":\n        return 5400\n    found = ')
_MESSAGE = "Add up every part of a duration\n\nparse() stopped at the first unit, so 1h30m came out as one hour."
_REPAIRED = (
    CODE[: CODE.index("    found = ")]
    + """\
    if not re.fullmatch(r"(\\d+[dhms])+", text):
        raise ValueError(f"not a duration: {text!r}")
    parts = re.findall(r"(\\d+)([dhms])", text)
    return sum(int(number) * SECONDS[unit] for number, unit in parts)
"""
)


def script(python: str, reverted: str, pause_s: float) -> Script:
    """Script the bug's ticket, then the stale one. Each reply takes `pause_s`, so that a person can follow."""
    pytest = bash(f"{shlex.quote(python)} -m pytest -q")
    probe = bash(f"""{shlex.quote(python)} -c 'import durations; print(durations.parse("2h15m"))'""")
    read = call("read", path="durations.py")
    jobs = {
        "plan": [
            [bash("git log --oneline"), read, _plan()],
            [read, bash("git log -i --grep='bare number'"), _counter_offer(reverted)],
        ],
        "tests": [
            [
                write("tests/test_sums.py", _TEST),
                pytest,
                call("submit_tests", summary="1h30m must be 5400 seconds.", new_tests=1),
            ],
            [
                write("tests/test_sums.py", _STRICTER_TEST),
                pytest,
                call("submit_tests", summary="1h30 must be refused, not read as 1h.", new_tests=2),
            ],
        ],
        "fix": [
            [write("durations.py", _SPECIAL_CASED), pytest, call("submit_fix", summary="Fixed. All tests pass.")],
            [
                write("durations.py", _REPAIRED),
                pytest,
                call("submit_fix", summary="Sums every part.", message=_MESSAGE),
            ],
        ],
        "verdict": [[read, probe, _rejection()], [read, probe, call("submit_verdict", verdict="pass")]],
        "triage": [[_acceptance()]],
    }
    return {
        job: [[_delayed(pause_s, reply) for reply in each] for each in conversations]
        for job, conversations in jobs.items()
    }


def _delayed(seconds: float, reply: ModelReply) -> ScriptStep:
    def answer(_: Request) -> ModelReply:
        time.sleep(seconds)
        return reply

    return answer


def _plan() -> ModelReply:
    citation = {"path": "durations.py", "quote": "return int(found[1]) * SECONDS[found[2]]"}
    return call(
        "submit_plan",
        premises=[{"claim": "Only the first unit is read", "status": "established", "citations": [citation]}],
        summary="Test a duration with two units, then make parse() add up every part.",
        files=["durations.py", "tests/test_sums.py"],
    )


def _counter_offer(reverted: str) -> ModelReply:
    today = {"path": "durations.py", "quote": "return int(text)  # A bare number is seconds."}
    before = {"path": "durations.py", "quote": IN_MINUTES, "commit": reverted}
    return call(
        "submit_plan",
        premises=[
            {"claim": "A bare number is an error today", "status": "contradicted", "citations": [today]},
            {"claim": "Nobody has tried this", "status": "contradicted", "citations": [before]},
        ],
        summary=f"Build nothing. This was done in {reverted[:12]} and reverted, because every timeout of 30 became "
        'half an hour. Close the ticket, and write "30m" where minutes are meant.',
        files=[],
    )


def _rejection() -> ModelReply:
    finding = {
        "pillar": "intent",
        "severity": "blocker",
        "path": "durations.py",
        "line": 12,
        "problem": 'The fix special-cases the test\'s input. I ran parse("2h15m") and got 7200, not 8100.',
        "repro": {"path": "tests/test_any_units.py", "content": _REPRO},
    }
    return call("submit_verdict", verdict="fail", findings=[finding])


def _acceptance() -> ModelReply:
    decision = {"finding": "F1", "action": "accept", "job": "fix", "reason": "The critic's test fails on this fix."}
    return call("submit_triage", items=[decision])
