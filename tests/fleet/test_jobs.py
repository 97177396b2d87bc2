"""A node's handling of one attempt, and the orchestrator's of its answer, without a server."""

import subprocess
from types import SimpleNamespace

import pytest
import trio

from scarsd import __version__
from scarsd.contracts.base import digest
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Fleet, Role
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.execution.fleet import jobs
from scarsd.execution.fleet.courier import Courier
from scarsd.execution.fleet.messages import Call, Progress, Return, Seal
from scarsd.execution.fleet.parcels import ORDER, RESULT, TRANSCRIPT, Remote, ref_of
from scarsd.execution.fleet.runs import Runs
from scarsd.execution.fleet.workers import Turns
from scarsd.execution.local import LocalExecutor
from scarsd.storage.blobs import write_atomically
from tests.support.ledgers import ALLOWANCE, config
from tests.support.repos import Repo

HEARD = Progress("far", "queue/far", 1)


@pytest.fixture
def remote(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote"], check=True)
    return Remote(Repo(tmp_path / "clone", {"name": "clone"}).repository, str(tmp_path / "remote"), 0)


@pytest.fixture
def critic(remote):
    commit = remote.repo.resolve("HEAD")
    return Record(
        id="T-1-04-verdict",
        ticket="T-1",
        job="verdict",
        model=config().settings.pool(Role.CRITIC)[0],
        pool=("critic",),
        base=commit,
        commit=commit,
        tree=remote.repo.tree_of(commit),
        environment=config().environment,
        allowance=ALLOWANCE,
        prompt="prompt",
        brief="brief",
    )


def perform(remote, record, order, version=__version__, **state):
    """Returns how it ended, and the workers that were forked."""
    forked = []

    async def fork(root, worker):
        forked.append(worker)

    workshop = jobs.Workshop(remote, LocalExecutor(remote.repo, SimpleNamespace(fork=fork)), "/usr/bin", print)
    call = Call(record.id, "worker", "origin", order, version, 5, stoppable=False, progress=HEARD)
    return trio.run(workshop.perform, jobs.NodeTask(call, HEARD, **state)), forked


@pytest.mark.parametrize("version", [__version__, "0.0.0"])
def test_a_begun_worker_is_handed_in_though_its_order_is_gone_or_the_node_was_upgraded(remote, critic, version):
    files = remote.repo.state.worker(critic.id)
    write_atomically(files.record, critic.model_dump_json().encode())
    write_atomically(files.transcript, b"paid for\n")
    returned, forked = perform(remote, critic, Seal("0" * 40, "gone"), version)
    answer = trio.run(remote.receive, ref_of("origin", critic.id, "answer"), returned.answer)
    assert (answer, forked) == ({TRANSCRIPT: b"paid for\n"}, [])


def test_a_critic_that_was_given_up_before_it_began_is_not_paid_for(remote, critic, monkeypatch):
    monkeypatch.setattr(jobs, "probe_sandbox", lambda *_: None)
    order = trio.run(remote.send, ref_of("origin", critic.id, "order"), {ORDER: critic.model_dump_json().encode()})
    returned, forked = perform(remote, critic, order, given_up=True)
    assert (returned.how, forked) == ("lost", [])


def test_a_result_that_names_a_file_which_did_not_come_with_it_is_asked_for_again(remote, critic):
    order = StageOrder(commit=critic.commit, tree=critic.tree, environment=critic.environment, command="x", timeout_s=1)
    outputs = [f"00{remote.repo.root / 'name'}", digest("printed")]

    async def start(call):
        pass

    async def ending(attempt):
        run = StageRun(
            tree=order.tree, command="x", exit_code=0, problem=None, output=outputs.pop(0), report=None, seconds=0
        )
        files = {RESULT: run.model_dump_json().encode(), "blobs/any": b"printed"}
        return Return("answered", HEARD, await remote.send(ref_of(courier.origin, attempt, "answer"), files))

    async def listeners():
        return []

    server = SimpleNamespace(start=start, ending=ending, listeners=listeners)
    courier = Courier(remote.repo, Fleet(address="127.0.0.1:1", remote=remote.address), server, print)
    assert trio.run(Runs(courier, Turns()).stage, order).output == digest("printed")
