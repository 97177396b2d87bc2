"""Twenty tickets on two nodes, while a node, the orchestrator and the server are each killed."""

import asyncio
import json
import threading
from collections import Counter
from contextlib import closing

from temporalio.client import Client

from scarsd.ledger.entries import Delivered, Ending, Failed, Proved
from scarsd.storage.locks import is_held
from tests.support import fleet
from tests.support.fleet import until
from tests.support.programs import need
from tests.support.project import KEY

TICKETS = [f"T-{number}" for number in range(1, 21)]


def histories(address):
    async def read():
        client = await Client.connect(address)
        return [await client.get_workflow_handle(each.id).fetch_history() async for each in client.list_workflows()]

    return asyncio.run(read())


def test_each_ticket_is_delivered_once_whatever_is_killed(switch, join, tmp_path):
    switch.commit({f"tickets/{name}.md": f"# Turn it on, says {name}\n" for name in TICKETS})
    switch.configure(tests={"env": {"INDEX_URL": "a-private-setting"}})
    flowing, fix = threading.Event(), switch.script["fix"][0][0]
    flowing.set()
    switch.script["fix"] = [[lambda _: flowing.wait(120) and fix]]

    def delivered():
        return len(switch.branches)

    def fixers():
        """The node of each worker that the model is keeping waiting."""
        inbox = switch.scarsd("status", "--json", "--all").json
        workers = (worker for ticket in inbox for worker in ticket["workers"])
        return {each["id"]: each["node"] for each in workers if each["job"] == "fix" and each["outcome"] is None}

    def serve():
        daemon = switch.start("serve", "--jobs", "6")
        until(lambda: is_held(switch.repository.state.daemon_lock))
        return daemon

    with closing(fleet.Temporal(need("temporal"), tmp_path)) as temporal:
        cluster = join(temporal, lost_after_s=24)
        doomed, survivor = cluster.add_node("doomed", cluster.env, 3), cluster.add_node("survivor", cluster.env, 3)
        doomed.listening(), survivor.listening()
        daemon = serve()
        assert switch.scarsd("run", *TICKETS[:12], "--detach").code == 0

        until(lambda: delivered() >= 2)
        temporal.close()
        temporal.start()

        until(lambda: delivered() >= 6)
        flowing.clear()
        # Only now, so that there are fixes left to catch however many tickets this machine takes in hand at once.
        assert switch.scarsd("run", *TICKETS[12:], "--detach").code == 0
        caught = until(lambda: {"doomed", "survivor"} <= set((found := fixers()).values()) and found)
        daemon.kill()
        daemon.wait()
        doomed.close()
        daemon = serve()
        flowing.set()

        until(lambda: delivered() == len(TICKETS), 300)
        until(lambda: all(switch.state(ticket).delivery.end for ticket in TICKETS))
        daemon.terminate()
        assert daemon.wait() == 0, (switch.home / "output.log").read_text()
        recorded = histories(temporal.address)

    bodies = [link.entry.body for ticket in TICKETS for link in switch.links(ticket)]
    assert Counter(body.branch for body in bodies if isinstance(body, Delivered)) == Counter(switch.branches)
    assert all(switch.delivered("switch", ticket) == "on\n" for ticket in TICKETS)
    assert [switch.scarsd("verify", ticket).code for ticket in TICKETS] == [0] * len(TICKETS)
    assert switch.scarsd("audit").code == 0

    # Only the dead node lost anything. The survivor's workers were adopted, and no model was asked twice.
    endings = {body.worker: body for body in bodies if isinstance(body, Ending)}
    failures = {(body.outcome, body.node) for body in endings.values() if isinstance(body, Failed)}
    assert failures == {("lost", "doomed")}
    assert all(isinstance(endings[name], Failed) == (node == "doomed") for name, node in caught.items() if node)
    assert len(switch.server.requests) <= len(endings)
    assert {body.node for body in endings.values() if not isinstance(body, Failed)} == {"doomed", "survivor"}
    runs = [run for body in bodies if isinstance(body, Proved) for square in body.runs.values() for run in square]
    assert {run.node for run in runs} == {"doomed", "survivor"}
    assert all(run.problem is None for run in runs)

    assert switch.scarsd("export", "T-20", "-o", str(tmp_path / "receipt")).code == 0
    assert b'"node":"survivor"' in (tmp_path / "receipt").read_bytes()
    assert switch.scarsd("verify", str(tmp_path / "receipt")).code == 0
    assert switch.scarsd("report", "T-20", "-o", str(tmp_path / "page.html")).code == 0
    assert "openai/judge on survivor" in (tmp_path / "page.html").read_text()
    assert cluster.refs() == ["refs/heads/main"]

    assert {history.workflow_id for history in recorded} >= endings.keys()
    events = [event for history in recorded for event in history.events]
    assert max(event.ByteSize() for event in events) < 2000
    assert {event.activity_task_started_event_attributes.attempt for event in events} == {0, 1}
    everything = b"".join(event.SerializeToString() for event in events)
    assert json.dumps("survivor").encode() in everything
    for private in (KEY, "a-private-setting", "Turn it on", switch.server.url):
        assert private.encode() not in everything
