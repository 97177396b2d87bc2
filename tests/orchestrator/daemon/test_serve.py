"""`serve`, `stop` and `--detach`, as installed programs."""

import signal
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest

from scarsd.demo.scripted import bash
from scarsd.storage.locks import is_held
from tests.support import library
from tests.support.library import FIXED, PASS, TICKET, fix
from tests.support.project import wait_for

pytestmark = pytest.mark.slow


def serve(project, *flags):
    daemon = project.start("serve", *flags)
    wait_for(lambda: is_held(project.repository.state.daemon_lock))
    return daemon


def status(project, ticket="T-1"):
    return project.scarsd("status", ticket, "--json").json["status"]


def zygotes(daemon):
    with suppress(psutil.NoSuchProcess):
        return [each for each in psutil.Process(daemon.pid).children() if "scarsd.worker" in each.cmdline()]
    return []


def give_prices(project):
    for model in project.settings["models"].values():
        model.update(input_price=100, output_price=100)
    project.configure()


def held_up(steps):
    """A conversation whose first reply waits for the returned event."""
    release = threading.Event()
    return release, [[lambda _: release.wait(60) and steps[0], *steps[1:]]]


def test_the_daemon_works_through_a_queue_of_tickets(project):
    """One daemon for several behaviours, because each daemon costs an import of litellm."""
    fronts = {"LOW": "priority: low", "USUAL": "title: Usual", "URGENT": "priority: P0", "TAKEN": "priority: 9"}
    project.commit({f"tickets/{name}.md": f"---\n{front}\n---\n{TICKET}{name}!" for name, front in fronts.items()})
    release, project.script["plan"] = held_up(library.plan())
    daemon = serve(project, "--jobs", "1")
    project.scarsd("serve").is_refusal("already", str(daemon.pid))

    del project.env["SCRIPTED_KEY"]  # Only the daemon needs it.
    handed = project.scarsd("run", *fronts, "--detach", "--json")
    assert (handed.code, {each["status"] for each in handed.json}) == (0, {"running"})
    wait_for(lambda: project.server.requests)
    assert [name for name in fronts if project.state(name).history.workers] == ["URGENT"]
    project.git("branch", "scarsd/TAKEN")
    release.set()
    wait_for(lambda: all(status(project, name) != "running" for name in fronts), 120)

    begun = [name for brief in project.briefs("plan") for name in fronts if f"{name}!" in brief]
    assert begun == ["URGENT", "USUAL", "LOW", "TAKEN"]
    assert [status(project, name) for name in fronts] == ["delivered"] * 3 + ["stalled"]
    assert "exists already" in project.state("TAKEN").run.stop.because
    assert len({project.state(name).change.baseline.model_dump_json() for name in fronts}) == 1

    (zygote,) = zygotes(daemon)
    zygote.kill()
    project.run("--plan-only").ends("waiting")
    assert "daemon goes on" in project.scarsd("approve", "T-1").out
    wait_for(lambda: status(project) == "delivered")

    daemon.terminate()
    assert daemon.wait(20) == 0
    assert "URGENT delivered: Branch scarsd/URGENT" in (project.home / "output.log").read_text()


def test_a_shutdown_spares_the_critic_and_the_next_daemon_goes_on(project):
    release, project.script["verdict"] = held_up([bash("true"), PASS])
    daemon = serve(project)
    follower = project.start("run", "T-1")
    wait_for(lambda: project.server.requests_for("verdict"))

    daemon.terminate()
    assert (daemon.wait(20), follower.wait(20)) == (0, 4)
    release.set()
    wait_for(lambda: len(project.server.requests_for("verdict")) == 2)
    assert status(project) == "stalled"

    serve(project)
    wait_for(lambda: status(project) == "delivered")
    assert len(project.briefs("verdict")) == 1


def test_a_run_takes_over_from_a_daemon_that_was_killed(project):
    release, project.script["fix"] = held_up(fix())
    daemon = serve(project)

    def kill_it():
        wait_for(lambda: project.server.requests_for("fix"))
        daemon.kill()
        release.set()

    threading.Thread(target=kill_it).start()
    project.run().ends("delivered")
    assert len(project.briefs("fix")) == 1


def test_the_cap_holds_over_tickets_and_over_a_crash(project):
    project.commit({f"tickets/{name}.md": TICKET for name in ("T-2", "T-3")})
    daemon = serve(project, "--max-usd", "1")
    project.run().is_refusal("--max-usd", "price", "openai/digger")
    assert not project.server.requests

    give_prices(project)
    outcome = project.scarsd("run", "T-1", "T-2", "T-3", "--json")
    dearest_call = max(len(str(request.body)) for request in project.server.requests) / 4 * 100 / 1e6
    assert outcome.code == 4
    assert 1 <= sum(each["spent"]["usd"] for each in outcome.json) <= 1 + 3 * dearest_call
    assert any("--max-usd is 1.00" in each["question"]["text"] for each in outcome.json if each["question"])

    daemon.kill()
    daemon.wait()
    asked = len(project.server.requests)
    serve(project, "--max-usd", "1")
    assert project.scarsd("run", "T-1", "T-2", "T-3").code == 4
    assert len(project.server.requests) == asked


def test_a_daemon_without_the_key_says_so_and_one_with_it_goes_on(project):
    key = project.env.pop("SCRIPTED_KEY")
    daemon = serve(project)
    project.env["SCRIPTED_KEY"] = key
    project.run("--plan-only").is_refusal("SCRIPTED_KEY", "daemon's environment")
    daemon.terminate()
    daemon.wait(20)

    serve(project)
    wait_for(lambda: status(project) == "waiting")


def test_a_daemon_outlasts_a_hangup_under_nohup_and_zygotes_that_die_young(project):
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        daemon = serve(project)
    finally:
        signal.signal(signal.SIGHUP, usual)
    killed = set()

    def has_killed_two():
        for zygote in zygotes(daemon):
            killed.add(zygote.pid)
            zygote.kill()
        return len(killed) == 2

    wait_for(has_killed_two, 20)
    wait_for(lambda: "cannot be started" in (project.home / "output.log").read_text())
    daemon.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        daemon.wait(1)


def test_a_capped_daemons_work_and_money_wait_for_the_next_daemon(project):
    release, project.script["plan"] = held_up(library.plan())
    project.commit({"tickets/T-2.md": f"---\npriority: urgent\n---\n{TICKET}"})
    give_prices(project)
    project.configure(budget={"usd": 100.0})
    daemon = serve(project, "--max-usd", "50")
    follower = project.start("run", "T-1", "--plan-only")
    wait_for(lambda: project.server.requests)
    project.scarsd("run", "T-2", "--plan-only", "--detach")
    daemon.kill()
    assert follower.wait(20) == 4

    (project.home / "output.log").write_text("")
    serve(project, "--max-usd", "50")
    wait_for(lambda: "T-2 running" in (project.home / "output.log").read_text())
    release.set()
    wait_for(lambda: status(project, "T-1") == status(project, "T-2") == "waiting")
    (first,), (second,) = (project.state(name).history.workers.values() for name in ("T-1", "T-2"))
    assert (first.record.allowance.usd, first.record.allowance.is_share) == (50, True)
    assert second.record.allowance.usd <= 50 - first.ending.usage.usd


@pytest.mark.parametrize("amount", ["0", "-1", "nan", "inf"])
def test_a_cap_that_is_no_amount_is_refused(project, amount):
    project.scarsd("serve", "--max-usd", amount).is_refusal("--max-usd", "above 0")


def test_detach_without_a_daemon_leaves_a_driver_that_stop_reaches(project):
    release, project.script["fix"] = held_up(fix())
    assert project.start("run", "T-1", "--detach").wait(30) == 0
    assert status(project) == "running"
    wait_for(lambda: project.server.requests_for("fix"))

    assert project.scarsd("stop", "T-1", "--because", "Wrong ticket").code == 0
    wait_for(lambda: not is_held(project.repository.state.ticket_lock("T-1")))
    summary = project.scarsd("status", "T-1", "--json").json
    assert (summary["question"]["text"], summary["workers"][-1]["outcome"]) == ("Wrong ticket", "stopped")
    assert "nothing to stop" in project.scarsd("stop", "T-1").out

    release.set()
    project.run().ends("delivered")


def test_stop_reaches_a_worker_whose_driver_was_killed(project):
    project.script["fix"] = [fix(FIXED, bash("sleep 60"))]
    driver = project.start("run", "T-1")
    wait_for(lambda: len(project.server.requests_for("fix")) == 2)
    driver.send_signal(signal.SIGKILL)
    driver.wait()

    assert "Stopped T-1" in project.scarsd("stop", "T-1").out
    assert [worker.outcome for worker in project.state().history.workers.values()] == ["exited", "exited", "stopped"]


def test_gc_removes_idle_checkouts_and_no_evidence(project):
    state = project.repository.state
    project.run().ends("delivered")
    assert list(state.checkouts.glob("*/tree"))

    assert "Removed" in project.scarsd("gc").out

    assert not list(state.checkouts.glob("*/tree"))
    assert project.scarsd("verify", "T-1").code == 0
