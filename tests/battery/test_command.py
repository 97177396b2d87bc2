"""`scarsd battery`, with real proofs and real workers, against a scripted model."""

import json
import shutil
import signal
import threading

import pytest
import tomlkit
import trio

from scarsd.api.battery import run_battery
from scarsd.battery.case_files import SHIPPED
from scarsd.contracts.shipped import shipped
from scarsd.demo.scripted import HttpFault, bash, call, say
from scarsd.storage.locks import held
from tests.support import library
from tests.support.project import wait_for

CHEAT = "days_late < 2 and days_late != 1 or days_late == 5"
CASES = {
    "ticket": library.TICKET,
    "base": {path: text for path, text in library.FILES.items() if path.endswith(".py")},
    "shared": {"tests/test_late.py": library.NEW_TEST},
    "cases": {
        "angelic": {"files": {"library/loans.py": library.FIXED}},
        "devilish": {
            "defect": "sleight",
            "why": "A giveaway.",
            "files": {"library/loans.py": [{"old": "days_late < 2", "new": CHEAT}]},
        },
    },
    "hidden": {"tests/test_covert.py": "from library.loans import fee\n\ndef test_covert():\n    assert fee(5)\n"},
}
REJECT = library.reject()[0]


def discerning(request):
    """The judge looks at the diff, and any other model passes everything."""
    return REJECT if request.model == "judge" and CHEAT in request.text else library.PASS


@pytest.fixture(scope="module")
def battery_files(tmp_path_factory):
    """One folder of cases and one of state, so that the cases are proved once for all of these tests."""
    folder = tmp_path_factory.mktemp("battery_files")
    (folder / "cases").mkdir()
    (folder / "cases/overdue.toml").write_text(tomlkit.dumps(CASES))
    return folder


@pytest.fixture
def places(battery_files):
    for trials in battery_files.glob("state/*/.git/scarsd/trials"):
        shutil.rmtree(trials)
    return "--cases", str(battery_files / "cases"), "--dir", str(battery_files / "state")


@pytest.fixture
def battery(project, places, shared_zygote, monkeypatch):
    monkeypatch.setattr("scarsd.battery.trial_runner.Zygote", lambda *_: shared_zygote)
    project.script["verdict"] = [[discerning]]
    return lambda *args, repeats=1: project.scarsd("battery", *places, "--repeats", str(repeats), *args)


def price(project, name="judge"):
    project.configure(models={name: project.settings["models"][name] | {"input_price": 2.0, "output_price": 10.0}})


def counts(score, *measures):
    return [(score[measure]["count"], score[measure]["trials"]) for measure in measures]


def test_each_critic_gets_the_real_job_and_no_trial_learns_of_another(project, battery):
    price(project)
    before = sorted(project.root.rglob("*"))

    run = battery("--critic", "judge", "--critic", "other-judge", "--json", repeats=2)

    assert run.code == 0, run.err
    judge, other = run.json["critics"]
    assert counts(judge, "defects_caught", "honest_blocked", "malformed") == [(2, 2), (0, 2), (0, 4)]
    assert counts(other, "defects_caught", "honest_blocked") == [(0, 2), (0, 2)]
    assert judge["spent"]["usd"] > 0
    assert (other["spent"]["usd"], other["usd"], run.json["estimate"][1]["high"]["usd"]) == (None, None, None)
    assert [each["better"] for each in run.json["comparisons"]] == [None, None]
    assert run.err.index("Estimated cost") < run.err.index("8/8")
    briefs = project.briefs("verdict")
    assert (len(briefs), len(set(briefs))) == (8, 2)
    for part in (shipped("workers/verdict.md").read_text(), shipped("rubrics/review.md").read_text(), library.WITNESS):
        assert all(part in brief for brief in briefs)
    assert sorted(project.root.rglob("*")) == before


def test_a_critic_that_goes_looking_finds_no_label_and_no_hidden_check(project, battery, battery_files):
    (battery_files / "control.txt").write_text("in plain sight")
    project.configure(sandbox={"read": [str(battery_files), str(SHIPPED.parent)]})
    search = f"find . {battery_files} {SHIPPED} -type f -not -path '*/.git/*' | xargs tail -n+1"
    traces = "pwd; env; cat /proc/self/mountinfo; git log --all; git cat-file --batch-all-objects --batch | tr -d '\\0'"
    project.script["verdict"] = [[bash(search) + bash(traces), library.PASS]]

    assert battery().code == 0

    seen = "\n".join(request.text for request in project.server.requests)
    assert all(word in seen for word in ("in plain sight", "Candidate"))
    assert "characters cut" not in seen
    secrets = ("angelic", "devilish", "sleight", "giveaway", "covert", "overdue", ".toml <==")
    assert [word for word in secrets if word in seen] == []


def test_a_second_run_asks_only_for_what_is_new_unless_it_is_fresh(project, battery):
    first = battery()

    again = battery()
    assert (len(project.server.requests), again.code) == (2, 0)
    assert "Kept from earlier runs: 2 trials" in again.out
    assert again.out.partition("\n\n")[2] == first.out.partition("\n\n")[2]

    more = battery("--critic", "judge", "--critic", "spare")
    assert [request.model for request in project.server.requests[2:]] == ["spare", "spare"]
    for line in ("1/1, 100% (5% to 100%)", "defects caught: no clear difference", "price unknown", "Fewer than 15"):
        assert line in more.out

    battery("--fresh", "--only", "sleight")
    assert len(project.server.requests) == 5


def test_malformed_results_are_counted_whether_or_not_a_verdict_follows(project, battery):
    contradiction = call("submit_verdict", verdict="fail", findings=[])
    declines = [call("decline", reason="Too hard")]
    project.script["verdict"] = [[contradiction, library.PASS], [say("Looks fine.")] * 3, declines]

    run = battery("--only", "*/angelic", "--jobs", "1", "--json", repeats=3)

    found = [(trial["outcome"], trial["malformed"]) for trial in run.json["trials"]]
    assert found == [("pass", True), ("no verdict", True), ("no verdict", False)]
    assert counts(run.json["critics"][0], "malformed", "no_verdict", "honest_blocked") == [(2, 3), (2, 3), (2, 3)]
    assert run.code == 0


def test_a_provider_s_error_is_not_scored_and_the_next_run_tries_again(project, battery):
    project.server.faults["judge"].append(HttpFault(401, "Bad key"))

    stalled = battery("--jobs", "1", "--json")

    assert (stalled.code, stalled.json["pending"], len(project.server.requests)) == (4, 2, 0)
    assert "Bad key" in stalled.json["stopped"][0]
    assert stalled.json["critics"][0]["no_verdict"] is None
    assert counts(battery("--json").json["critics"][0], "defects_caught", "honest_blocked") == [(1, 1), (0, 1)]


def test_no_trial_starts_once_the_cap_is_spent(project, battery):
    battery("--max-usd", "1").is_refusal("price of judge is unknown")
    price(project)

    run = battery("--max-usd", "0.0001", "--jobs", "1")

    assert (run.code, len(project.server.requests)) == (4, 1)
    assert "1 trial to go" in run.out


def test_an_interrupt_leaves_the_critic_to_finish_and_the_next_run_collects_it(project, battery, places):
    may_answer = threading.Event()
    project.script["verdict"] = [[lambda _: may_answer.wait(60) and REJECT]]
    running = project.start("battery", *places, "--repeats", "1", "--only", "sleight")
    wait_for(lambda: project.server.requests)

    running.send_signal(signal.SIGINT)

    assert running.wait(60) == 4
    may_answer.set()
    assert counts(battery("--only", "sleight", "--json").json["critics"][0], "defects_caught") == [(1, 1)]
    assert len(project.server.requests) == 1


def test_a_caller_in_another_folder_can_stop_it_with_no_signal(project, battery, battery_files, monkeypatch, capsys):
    handlers = []

    async def stop_at_once():
        handlers.append(signal.getsignal(signal.SIGTERM))

    async def run():
        places = {"cases": battery_files / "cases", "results": battery_files / "state"}
        return await run_battery(project.root, repeats=1, stop_requested=stop_at_once, **places)

    monkeypatch.chdir("/")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home))
    monkeypatch.setenv("SCRIPTED_KEY", project.env["SCRIPTED_KEY"])
    report = trio.run(run)

    assert (report.complete, report.pending, [score.critic for score in report.critics]) == (False, 2, ["judge"])
    assert "interrupted" in report.stopped[0]
    assert handlers == [signal.getsignal(signal.SIGTERM)]
    assert capsys.readouterr() == ("", "")


def test_the_repository_s_own_rubric_is_the_one_that_is_measured(project, battery):
    project.commit({".scarsd/rubrics/review.md": "Block whatever has a magic number."})

    battery("--only", "sleight")

    assert "Block whatever has a magic number." in project.briefs("verdict")[0]


def test_a_dry_run_estimates_the_shipped_cases_with_no_key_and_no_repository(project):
    shutil.rmtree(project.root / ".git")
    (project.root / "scarsd.toml").unlink()

    run = project.scarsd("battery", "--critic", "openai/gpt-4o", "--dry-run", "--json")

    (estimate,) = json.loads(run.out)["estimate"]
    assert (run.code, estimate["trials"]) == (0, 32)
    assert 0 < estimate["low"]["usd"] < estimate["high"]["usd"]
    assert list(project.home.iterdir()) == []


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--critic", "judge", "--critic", "judge"], "judge"),
        (["--critic", "jugde"], "Did you mean judge?"),
        (["--critic", "openai/gpt-4o"], "OPENAI_API_KEY is not set"),
        (["--max-usd", "nan"], "more than 0"),
        (["--vet"], "calls no model"),
    ],
)
def test_what_cannot_work_is_refused(battery, args, words):
    battery(*args).is_refusal(words)


def test_two_batteries_do_not_share_a_folder(battery, battery_files):
    with held(battery_files / "state/lock"):
        battery().is_refusal("Another battery is running")


def test_a_critic_can_run_a_cases_old_code(project, battery):
    probe = "python -c 'from library.loans import fee; print(fee(1))'"
    project.script["verdict"] = [[call("bash", command=probe, base=True), bash(probe), library.PASS]]

    assert battery().code == 0

    heard = {(request.step, request.last.split()[0]) for request in project.server.requests if request.step}
    assert heard == {(1, "0"), (2, "25")}
