"""From one ticket's mistake to the next ticket's gate."""

import pytest
import tomlkit

from scarsd.contracts.results import Job
from scarsd.ledger.state.fold import opened_state
from scarsd.orchestrator.intake.check import CheckRequest, open_check
from scarsd.orchestrator.intake.revisions import Revisions
from scarsd.orchestrator.steps.briefs import brief
from scarsd.orchestrator.steps.scars import SCARS_LIMIT, scars_for
from tests.support import ledgers
from tests.support.library import FIXED, PASS, TICKET, fix, reject, triage
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

SCAR = {"paths": ["library/*.py"], "wound": "A print leaked fees", "trap": "Tests hide output", "reflex": "Never print"}
NOISY = FIXED + "\n\nprint('loaded')\n"
CHECK = "! grep -rn 'print(' library --include=*.py"


def scar_file(**fields):
    return tomlkit.dumps({"format": 1, **SCAR, **fields})


def test_one_tickets_mistake_holds_the_next_tickets(project):
    smuggled = triage(scar=SCAR | {"check": "true"})
    project.script.update(fix=[fix(NOISY), fix()] * 2, verdict=[reject("It prints"), [PASS]])
    project.script["triage"] = [smuggled + triage(scar=SCAR), triage()]
    assert "scarsd scars" in project.run().ends("delivered").out
    assert "check" in project.server.requests_for("triage")[1].last

    [proposal] = project.scarsd("scars", "--json").json["proposed"]
    assert (proposal["ticket"], proposal["reflex"], "check" in proposal) == ("T-1", "Never print", False)
    assert not project.git("status", "--porcelain")
    project.scarsd("scars", "keep", "nothing").is_refusal("No scar is proposed as nothing")
    assert "Dismissed" in project.scarsd("scars", "dismiss", "T-1").out
    book = project.scarsd("scars", "--json").json
    assert (book["proposed"], book["dismissed"]) == ([], [proposal])
    kept = project.scarsd("scars", "keep", proposal["id"], "--check", CHECK, "--json").json
    project.scarsd("scars", "keep", proposal["id"]).is_refusal("kept already")
    assert "not committed yet" in project.scarsd("scars").out
    project.git("add", kept["file"])
    project.commit({"tickets/T-2.md": f"{TICKET}See loans.py.\n"})
    book = project.scarsd("scars", "--json").json
    assert (book["proposed"], book["kept"]) == ([], [kept | {"committed": True}])

    # The author makes the same mistake, and this time no critic has to notice it.
    project.script["fix"][-1] = fix(f"# Fees.\n{FIXED}")
    project.script["fix"][-2] = fix(f"# Fees.\n{NOISY}")
    summary = project.run(ticket="T-2").ends("delivered").json

    assert summary["conditions"]["scar-print-leaked-fees"] == "true"
    assert [worker["job"] for worker in summary["workers"]] == ["plan", "tests", "fix", "triage", "fix", "verdict"]
    assert "print('loaded')" in project.briefs("triage")[-1].partition("# Items")[2]
    assert "print" not in project.delivered("library/loans.py", "T-2")
    assert all("Never print" in project.briefs(job)[-1] for job in Job)


def test_a_broken_scar_is_named_before_anything_is_spent(project):
    project.commit({".scarsd/scars/good.toml": scar_file(), ".scarsd/scars/new.toml": scar_file(format=2)})

    project.run().is_refusal(".scarsd/scars/new.toml", "Upgrade scarsd")

    assert not project.server.requests
    assert "Never print" in project.scarsd("scars").is_refusal("new.toml").out


def test_a_scar_cannot_take_the_place_of_a_stage(project):
    project.configure(stages={"scar-quiet": {"run": "true"}})
    project.commit({".scarsd/scars/quiet.toml": scar_file(check=CHECK)})

    project.run().is_refusal("stages.scar-quiet", ".scarsd/scars/quiet.toml")


def test_a_worker_gets_the_bases_scars_for_its_files_and_is_told_of_any_cut(tmp_path):
    long = {
        f".scarsd/scars/long-{n}.toml": scar_file(paths=["app.py"], trap="t" * 1000, wound="w" * 1000) for n in range(5)
    }
    short = {".scarsd/scars/short.toml": scar_file(paths=["*.py", "!tests/"], reflex="Be brief")}
    repo = Repo(tmp_path, long | short | {".scarsd/scars/far.toml": scar_file(reflex="Elsewhere")})
    repo.commit({".scarsd/scars/short.toml": None})
    state = ledgers.planned(tests={"command": "pytest", "paths": ["tests/"]}).state
    state.opened = state.opened.model_copy(update={"base": repo.base})

    def told(job):
        return brief(repo.repository, state, job, state.settings.pool(job.role)[0], ())

    assert ("Be brief" in told(Job.FIX), "Elsewhere" in told(Job.FIX)) == (True, False)
    assert told(Job.FIX).count("t" * 1000) == SCARS_LIMIT // 2_050 == 3
    assert "NOT SHOWN, for lack of room: 2 more" in told(Job.FIX)
    assert "long-3, long-4" in told(Job.FIX)
    assert "does not name: 7" in told(Job.PLAN)
    assert "What to do" not in told(Job.PLAN)


def test_the_critic_of_a_branch_that_is_older_than_a_scar_is_told_of_it(project):
    project.git("switch", "-qc", "theirs")
    project.commit({"library/loans.py": FIXED})
    project.git("switch", "-q", "main")
    project.commit({".scarsd/scars/quiet.toml": scar_file()})

    opened = open_check(
        project.repository, CheckRequest(Revisions(project.repository.resolve("theirs"), "theirs", "main"))
    )

    assert list(scars_for(project.repository, opened_state(opened, 0), Job.VERDICT).given) == ["quiet"]
