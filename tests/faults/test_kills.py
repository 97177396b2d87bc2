"""Kill the orchestrator, a worker or everything, before and after each ledger append, and resume."""

import itertools
import os
import random
import re
from collections import Counter

import psutil
import pytest

from scarsd.contracts.transcript import End
from scarsd.demo.scripted import HttpFault, call, write
from scarsd.storage.locks import is_held
from scarsd.storage.transcripts import last_line
from tests.support import library
from tests.support.kills import adopt_environment, run_doomed
from tests.support.library import FIXED, NEW_TEST, PASS, SOURCE
from tests.support.project import wait_for

SEED = 553
CHEAT = SOURCE.replace("return 0 if", "return 25 if days_late == 1 else 0 if")
REPRO = "from library import loans\n\n\ndef test_no_cheat():\n    assert '== 1' not in open(loans.__file__).read()\n"

# For each story: how often each kind of entry is appended, and how many jobs are finished.
APPENDS = {
    "smooth": {"opened": 1, "assigned": 4, "proposed": 1, "declared": 1, "measured": 1, "responded": 3, "proved": 2}
    | {"intended": 1, "delivered": 1, "attested": 1},
    "rough": {"resumed": 1, "assigned": 9, "failed": 1, "handed_off": 1, "declined": 1, "revoked": 1, "responded": 7}
    | {"measured": 1, "proved": 4, "froze": 1, "attested": 3, "intended": 1, "delivered": 1},
}
FINISHED = {
    "smooth": {"plan": 1, "tests": 1, "fix": 1, "verdict": 1},
    "rough": {"plan": 1, "tests": 2, "fix": 3, "verdict": 2, "triage": 1},
}


def points():
    chance = random.Random(SEED)
    every = []
    for story, kinds in APPENDS.items():
        for kind, count in kinds.items():
            ways = (range(1, count + 1), ("before", "after"), ("orchestrator", "worker", "everything"))
            for occurrence, moment, victim in itertools.product(*ways):
                # A delay lands the kill in the middle of whatever the append set going.
                late = victim != "worker" and moment == "after" and kind not in ("delivered", "attested", "intended")
                delay = round(chance.choice([0, chance.uniform(0, 0.3)]), 3) if late else 0
                every.append((story, victim, kind, occurrence, moment, delay))
    # After its last worker has ended, a ticket has no worker left to kill.
    every = [point for point in every if point[1] != "worker" or not is_after_the_last_worker(*point)]
    wanted = os.environ.get("FAULT_POINTS", "4")
    return every if wanted == "all" else chance.sample(every, int(wanted))


def is_after_the_last_worker(story, victim, kind, occurrence, *_):
    last = occurrence == APPENDS[story][kind]
    return last and kind in ("responded", "attested", "intended", "delivered")


def make_rough(project):
    """An approval, a handoff, a disputed test, a rejection with a repro, and a repair.

    Each reply depends on the brief alone, so that a job which is given again goes the same way.
    """
    wrong = NEW_TEST.replace("25", "26")
    finding = library.reject("It special-cases one day", repro={"path": "tests/test_cheat.py", "content": REPRO})[0]

    def first_of_fix(request):
        if "== 26" in request.last.partition("# What scarsd saw")[2]:
            return library.retract("tests")[0]
        return write("library/loans.py", FIXED if "# Accepted findings" in request.last else CHEAT)

    def first_of_tests(request):
        return write("tests/test_late.py", NEW_TEST if "disputed" in request.last else wrong)

    project.script.update(
        tests=[[first_of_tests, call("submit_tests", summary="Tests")]],
        fix=[[first_of_fix, call("submit_fix", summary="Fix")]],
        verdict=[[lambda request: finding if re.search(r"(?m)^\+.*days_late == 1", request.last) else PASS]],
    )
    project.server.faults["author"] = [HttpFault(401)] * 9
    project.configure(roles={"tdd": ["author", "spare"]})
    project.run("--plan-only").ends("waiting")
    assert project.scarsd("approve", "T-1").code == 0


def left_behind(project):
    named = (each for each in psutil.process_iter(["cmdline"]) if str(project.root) in (each.info["cmdline"] or ()))
    return [*named, *filter(is_held, project.repository.state.folder.rglob("*lock"))]


@pytest.mark.parametrize("point", points(), ids=lambda point: "-".join(map(str, point)))
def test_nothing_is_lost_or_done_twice(project, shared_zygote, point, monkeypatch):
    story, *point = point
    adopt_environment(project, monkeypatch)
    if story == "rough":
        make_rough(project)

    run_doomed(project, shared_zygote, point)
    summary = project.run().ends("delivered").json

    kinds = Counter(link.entry.body.kind for link in project.links())
    assert (kinds["delivered"], kinds["intended"], project.branches) == (1, 1, ["scarsd/T-1"])
    assert project.git("rev-parse", "scarsd/T-1").strip() == summary["commit"]
    assert project.delivered("library/loans.py") == FIXED

    workers = project.state().history.workers
    lines = {path.parent.name: last_line(path) for path in project.repository.state.folder.glob("workers/*/*.jsonl")}
    finished = [workers[name].record.job for name, line in lines.items() if isinstance(line, End) and line.result]
    assert Counter(finished) == FINISHED[story]
    assert summary["spent"]["tokens"] == sum(line.usage.tokens for line in lines.values() if line)
    assert sum(request.step == 0 for request in project.server.requests) <= len(finished) + 1
    assert project.scarsd("verify", "T-1").code == 0
    wait_for(lambda: not left_behind(project), 30)
