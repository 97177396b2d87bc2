"""One critic finishes while the server is down, and another is still at work when it is back."""

import threading
import time
from contextlib import closing

from scarsd.demo.scripted import call
from tests.support import fleet
from tests.support.fleet import until
from tests.support.programs import need


def test_nothing_is_lost_to_an_outage_longer_than_the_limit(switch, join, tmp_path):
    gates = {"judge": threading.Event(), "other-judge": threading.Event()}
    verdict = call("submit_verdict", verdict="pass")
    switch.script["verdict"] = [[lambda request: gates[request.model].wait(240) and verdict]]
    switch.configure(roles={"critic": list(gates)}, review={"critics": 2})
    with closing(fleet.Temporal(need("temporal"), tmp_path)) as temporal:
        cluster = join(temporal, lost_after_s=24)
        cluster.add_node("steady", cluster.env).listening()
        run = switch.start("run", "T-1")
        until(lambda: len(switch.server.requests_for("verdict")) == 2)

        temporal.close()
        gates["judge"].set()
        time.sleep(25)
        temporal.start()
        until(lambda: len(switch.state().history.running) < 2)
        gates["other-judge"].set()
        assert run.wait() == 0
    assert [worker.outcome for worker in switch.state().history.workers.values()] == ["exited"] * 5
    assert len(switch.server.requests) == 5
    said = (switch.home / "output.log").read_text()
    assert "does not answer. Waiting for it." in said
    assert "No node is listening" not in said
