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
from scarsd.execution.fleet import attempts
from scarsd.execution.fleet.dispatcher import Dispatcher
from scarsd.execution.fleet.messages import AttemptRequest, AttemptResult, Heartbeat, PayloadId
from scarsd.execution.fleet.runs import Runs
from scarsd.execution.fleet.transport import ORDER, RESULT, TRANSCRIPT, GitTransport, ref_of
from scarsd.execution.fleet.workers import AttemptLocks
from scarsd.execution.local import LocalExecutor
from scarsd.storage.blobs import write_atomically
from tests.support.ledgers import ALLOWANCE, config
from tests.support.repos import Repo

HEARTBEAT = Heartbeat("far", "queue/far", 1)


@pytest.fixture
def remote(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote"], check=True)
    return GitTransport(Repo(tmp_path / "clone", {"name": "clone"}).repository, str(tmp_path / "remote"), 0)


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

    runner = attempts.AttemptRunner(remote, LocalExecutor(remote.repo, SimpleNamespace(fork=fork)), "/usr/bin", print)
    call = AttemptRequest(record.id, "worker", "origin", order, version, 5, stoppable=False, progress=HEARTBEAT)
    return trio.run(runner.perform, attempts.NodeTask(call, HEARTBEAT, **state)), forked


@pytest.mark.parametrize("version", [__version__, "0.0.0"])
def test_a_begun_worker_is_handed_in_though_its_order_is_gone_or_the_node_was_upgraded(remote, critic, version):
    files = remote.repo.state.worker(critic.id)
    write_atomically(files.record, critic.model_dump_json().encode())
    write_atomically(files.transcript, b"paid for\n")
    outcome, forked = perform(remote, critic, PayloadId("0" * 40, "gone"), version)
    answer = trio.run(remote.receive, ref_of("origin", critic.id, "answer"), outcome.answer)
    assert (answer, forked) == ({TRANSCRIPT: b"paid for\n"}, [])


def test_a_critic_that_was_given_up_before_it_began_is_not_paid_for(remote, critic, monkeypatch):
    monkeypatch.setattr(attempts, "probe_sandbox", lambda *_: None)
    order = trio.run(remote.send, ref_of("origin", critic.id, "order"), {ORDER: critic.model_dump_json().encode()})
    outcome, forked = perform(remote, critic, order, given_up=True)
    assert (outcome.how, forked) == ("lost", [])


def test_a_result_that_names_a_file_which_did_not_come_with_it_is_asked_for_again(remote, critic):
    order = StageOrder(commit=critic.commit, tree=critic.tree, environment=critic.environment, command="x", timeout_s=1)
    outputs = [f"00{remote.repo.root / 'name'}", digest("printed")]

    async def start(call):
        pass

    async def result(attempt):
        run = StageRun(
            tree=order.tree, command="x", exit_code=0, problem=None, output=outputs.pop(0), report=None, seconds=0
        )
        files = {RESULT: run.model_dump_json().encode(), "blobs/any": b"printed"}
        return AttemptResult(
            "answered", HEARTBEAT, await remote.send(ref_of(dispatcher.origin, attempt, "answer"), files)
        )

    async def nodes():
        return []

    server = SimpleNamespace(start=start, result=result, nodes=nodes)
    dispatcher = Dispatcher(remote.repo, Fleet(address="127.0.0.1:1", remote=remote.address), server, print)
    assert trio.run(Runs(dispatcher, AttemptLocks()).stage, order).output == digest("printed")
