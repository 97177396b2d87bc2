"""What becomes of an attempt when its node, or its orchestrator, is not heard from."""

import threading

from scarsd.contracts.transcript import Output
from scarsd.demo.scripted import bash, call
from scarsd.storage.transcripts import last_line
from tests.support.fleet import until


def hold_the_critic(project):
    """It runs one command, and then waits for the gate."""
    gate = threading.Event()
    verdict = call("submit_verdict", verdict="pass")
    project.script["verdict"] = [[bash("echo looked around"), lambda _: gate.wait(240) and verdict], [verdict]]
    return gate


def critic_is_waiting(project):
    """Returns its id, once what it has done so far has reached this clone."""
    state = project.repository.state
    until(lambda: project.server.requests_for("verdict"))
    critic = project.state().history.running[0].record.id
    until(lambda: isinstance(last_line(state.worker(critic).transcript), Output))
    return critic


def test_a_silent_node_s_worker_is_lost_and_charged_and_its_late_result_is_refused(switch, join):
    cluster, gate = join(lost_after_s=6), hold_the_critic(switch)
    node = cluster.add_node("flaky", cluster.env).listening()
    run = switch.start("run", "T-1")
    critic = critic_is_waiting(switch)
    node.process.suspend()
    gate.set()  # Its worker is a process of its own, and goes on to a verdict.

    ending = until(lambda: switch.state().history.workers[critic].ending)
    transcript = switch.repository.state.worker(critic).transcript
    assert (ending.outcome, ending.node, ending.reason) == ("lost", "flaky", "its node was not heard from for 6 s")
    assert ending.usage == last_line(transcript).usage
    assert ending.usage.tokens > 0

    node.process.resume()
    assert run.wait() == 0
    assert [review.worker == critic for review in switch.state().verdicts] == [False]
    assert isinstance(last_line(transcript), Output)
    assert switch.scarsd("verify", "T-1").code == 0


def test_a_node_that_comes_back_stops_what_was_given_up(switch, join):
    switch.script["plan"] = [[bash("sleep 600")], *switch.script["plan"]]
    cluster = join(lost_after_s=6)
    node = cluster.add_node("flaky", cluster.env).listening()
    run = switch.start("run", "T-1", "--plan-only")
    until(lambda: switch.server.requests)
    node.process.suspend()
    until(lambda: switch.state().run.failed)
    node.process.resume()
    until(lambda: "was given up for lost" in node.said)
    assert run.wait() == 3
    assert cluster.refs() == ["refs/heads/main"]


def test_a_critic_outlives_a_stop_and_its_node_s_restart_and_only_its_fleet_collects_it(switch, join):
    cluster, gate = join(), hold_the_critic(switch)
    node = cluster.add_node("far", cluster.env).listening()
    assert switch.scarsd("run", "T-1", "--detach").code == 0
    critic_is_waiting(switch)
    assert "critic (openai/judge on far)" in switch.scarsd("status", "T-1").out
    assert "far  1 of 2 busy" in switch.scarsd("status").out
    assert "nothing can stop a critic" in switch.scarsd("stop", "T-1").out

    settings, env = (switch.root / "scarsd.toml").read_text(), switch.env
    switch.write({"scarsd.toml": settings.partition("[fleet]")[0]})
    switch.env = cluster.env
    switch.run().is_refusal("was sent to the fleet at", "Put that [fleet] back")
    switch.write({"scarsd.toml": settings})
    switch.env = env
    assert switch.scarsd("run", "T-1", "--detach").code == 0
    switch.scarsd("stop", "T-1")

    node.process.kill()
    node.process.wait()
    node.start()
    until(lambda: " adopted" in node.listening().said)
    node.process.terminate()
    until(lambda: "finishing 1 attempt" in node.said)
    threading.Timer(1, gate.set).start()
    assert "submit_verdict" in switch.scarsd("tail", "T-1", "-f", "--role", "critic").out
    assert node.process.wait() == 0
    switch.run().ends("delivered")
    assert len(switch.server.requests_for("verdict")) == 2
