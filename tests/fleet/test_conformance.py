"""What the orchestrator relies on, asked of both executors alike."""

import threading
import uuid
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest
import tomlkit
import trio

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.record import Allowance, Record
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Fleet
from scarsd.contracts.settings import Tests as Suite
from scarsd.contracts.suite import SuiteOrder
from scarsd.contracts.team import StageOrder
from scarsd.contracts.transcript import Call, End
from scarsd.demo.scripted import HttpFault, ScriptedServer, bash, call
from scarsd.execution.choice import open_executor
from scarsd.execution.concurrency import beside, tasks
from scarsd.execution.executor import Stoppable
from scarsd.execution.zygote import Zygote
from scarsd.storage.transcripts import last_line
from scarsd.workspace.runs.suite import load_report
from tests.support import fleet
from tests.support.repos import PATH, Repo, environment

ENVIRONMENT = environment(Suite(**fleet.TESTS, runner="junit"))


@dataclass
class Rig:
    project: Repo
    server: ScriptedServer
    zygote: Zygote
    fleet: Fleet
    cluster: fleet.Cluster | None

    @property
    def repo(self):
        return self.project.repository

    @property
    def node(self):
        return self.cluster and "only"

    def run(self, test):
        """One orchestrator's life."""

        async def main():
            with trio.fail_after(60):
                async with open_executor(self.repo, self.fleet, self.zygote) as executor:
                    return await test(executor)

        return trio.run(main)

    def record(self, job, *steps, seconds=60):
        if steps:
            self.server.script[job] = [steps]
        base, blobs = self.project.base, self.repo.state.blobs
        return Record(
            id=f"T-{uuid.uuid4().hex[:8]}-{job}",
            ticket="T",
            job=job,
            model=self.server.model("m"),
            pool=("openai/m",),
            base=base,
            commit=base,
            tree=self.repo.tree_of(base),
            environment=ENVIRONMENT,
            allowance=Allowance(tokens=10**6, usd=None, steps=10, seconds=seconds, command_s=60),
            prompt=blobs.put("The prompt."),
            brief=blobs.put("The brief."),
        )

    def on(self, files):
        """A tree that no branch and no remote has."""
        tree = self.repo.with_files(self.project.base, files | {"salt": uuid.uuid4().bytes})
        return {"commit": self.repo.candidate(tree, self.project.base), "tree": tree, "environment": ENVIRONMENT}


@pytest.fixture(scope="module", params=["local", "fleet"])
def shared_rig(request, tmp_path_factory, shared_zygote):
    folder = tmp_path_factory.mktemp(request.param)
    project = Repo(folder / "repo", fleet.FILES)
    with ScriptedServer() as server, ExitStack() as stack:
        cluster = None
        if request.param == "fleet":
            cluster = stack.enter_context(closing(fleet.Cluster(folder, request.getfixturevalue("temporal"))))
            project.commit({"scarsd.toml": tomlkit.dumps({"fleet": cluster.settings, "tests": fleet.TESTS})})
            cluster.publish(project.root)
            cluster.add_node("only", {"PATH": PATH, "LANG": "C.UTF-8"}, slots=2).listening()
        yield Rig(project, server, shared_zygote, Fleet(**cluster.settings if cluster else {}), cluster)


@pytest.fixture
def rig(shared_rig):
    shared_rig.server.script = fleet.script()
    shared_rig.server.requests.clear()
    return shared_rig


def start_and_wait(record):
    async def test(executor):
        await executor.start(record)
        return await executor.attach(record).wait()

    return test


async def comes_true(condition):
    while not condition():
        await trio.sleep(0.05)


def held(gate, reply):
    return lambda _: gate.wait(60) and reply


def test_a_record_goes_in_and_a_transcript_and_a_commit_come_out(rig):
    record = rig.record(Job.FIX)
    worker_exit = rig.run(start_and_wait(record))
    assert worker_exit.last.outcome == "exited"
    assert worker_exit.transcript == digest(rig.repo.state.worker(record.id).transcript.read_bytes())
    assert rig.repo.read(worker_exit.last.commit, "switch") == b"on\n"
    assert worker_exit.node == rig.node
    assert rig.server.requests[0].text == "The prompt.\nThe brief."


def test_a_worker_runs_once_however_often_it_is_started_and_waited_for(rig):
    record, worker_exits = rig.record(Job.PLAN), []

    async def test(executor):
        async def one():
            worker_exits.append(await start_and_wait(record)(executor))

        async with tasks() as nursery:
            nursery.start_soon(one)
            nursery.start_soon(one)
        await one()

    rig.run(test)
    worker_exits.append(rig.run(start_and_wait(record)))
    assert worker_exits == [worker_exits[0]] * 4
    assert worker_exits[0].last.outcome == "exited"
    assert len(rig.server.requests) == 1


def test_a_critic_cannot_be_stopped_and_the_next_orchestrator_collects_it(rig):
    gate = threading.Event()
    record = rig.record(Job.VERDICT, held(gate, call("submit_verdict", verdict="pass")))

    async def leave_while_waiting(executor):
        await executor.start(record)
        handle = executor.attach(record)
        assert not isinstance(handle, Stoppable)
        assert [name for name in dir(handle) if name[0] != "_" and callable(getattr(handle, name))] == ["wait"]
        async with beside(handle.wait):
            await comes_true(lambda: rig.server.requests)

    rig.run(leave_while_waiting)
    gate.set()
    assert rig.run(start_and_wait(record)).last.result.verdict == "pass"
    assert len(rig.server.requests) == 1


def test_a_transcript_can_be_followed_and_a_stop_keeps_what_was_spent(rig):
    record = rig.record(Job.FIX, bash("sleep 60"))
    transcript = rig.repo.state.worker(record.id).transcript

    async def test(executor):
        await executor.start(record)
        handle = executor.attach(record)
        async with beside(handle.wait):
            await comes_true(lambda: isinstance(last_line(transcript), Call))
            await handle.stop()
            return await handle.wait()

    last = rig.run(test).last
    assert last.outcome == "stopped"
    assert last.usage.tokens > 0


def test_stopping_a_worker_that_never_started_starts_nothing(rig):
    record = rig.record(Job.FIX)

    async def test(executor):
        await executor.attach(record).stop()
        return await executor.attach(record).wait()

    worker_exit = rig.run(test)
    assert (worker_exit.transcript, worker_exit.last, rig.server.requests) == (None, None, [])


def test_a_worker_that_fails_is_not_tried_again(rig):
    last = rig.run(start_and_wait(rig.record(Job.FIX, HttpFault(401)))).last
    assert (last.outcome, last.permanent, len(rig.server.requests)) == ("failed", True, 1)


def test_a_worker_keeps_its_own_deadline(rig):
    last = rig.run(start_and_wait(rig.record(Job.VERDICT, bash("sleep 60"), seconds=0.5))).last
    assert isinstance(last, End)
    assert last.outcome == "expired"


def test_a_suite_gives_its_report_and_all_that_the_report_names(rig):
    order = SuiteOrder(**rig.on({"tests/new.sh": b"echo not yet; false\n"}))
    run, blobs = rig.run(lambda executor: executor.run_suite(order)), rig.repo.state.blobs
    assert sorted(load_report(blobs, run.report).cases.values()) == ["failed", "passed"]
    assert (run.tree, run.exit_code, run.node) == (order.tree, 1, rig.node)
    assert b"not yet" in blobs.get(run.output)
    assert b"<testsuite>" in blobs.get(run.raw[-1])


def test_a_suite_runs_once_unless_a_second_run_is_asked_for(rig):
    order, outputs = SuiteOrder(**rig.on({"tests/new.sh": b"date +%N\n"})), []

    async def test(executor):
        async def one(order):
            outputs.append((await executor.run_suite(order)).output)

        async with tasks() as nursery:
            nursery.start_soon(one, order)
            nursery.start_soon(one, order)
        await one(order.model_copy(update={"attempt": 2}))

    rig.run(test)
    assert outputs[0] == outputs[1] != outputs[2]


def test_runs_that_are_no_longer_wanted_give_up_their_slots(rig):
    async def test(executor):
        with trio.move_on_after(1.5):
            async with tasks() as nursery:
                for _ in range(2):
                    nursery.start_soon(executor.run_suite, SuiteOrder(**rig.on({"pause": b"600"})))
        return await executor.run_suite(SuiteOrder(**rig.on({})))

    assert rig.run(test).exit_code == 0


def test_a_stage_runs_each_time_and_gives_what_it_wrote(rig):
    order = StageOrder(**rig.on({}), command="date +%N > {json}; exit 3", timeout_s=60)

    async def test(executor):
        return await executor.run_stage(order), await executor.run_stage(order)

    first, second = rig.run(test)
    assert (first.exit_code, first.node) == (3, rig.node)
    assert rig.repo.state.blobs.get(first.report) != rig.repo.state.blobs.get(second.report)


def test_what_cannot_be_lent_is_refused_with_its_remedy(rig):
    order = SuiteOrder(**rig.on({}) | {"environment": environment(ENVIRONMENT.tests, share=["absent"])})
    with pytest.raises(SetupError, match="absent does not exist") as refusal:
        rig.run(lambda executor: executor.run_suite(order))
    assert (rig.node or "") in str(refusal.value)


def test_a_job_can_run_a_command_on_the_base_commit(rig):
    steps = (call("bash", command="cat switch", base=True), bash("cat switch"), call("decline", reason="Seen"))
    record = rig.record(Job.VERDICT, *steps).model_copy(update=rig.on({"switch": b"on\n"}))
    rig.run(start_and_wait(record))
    assert [request.last.split()[0] for request in rig.server.requests[1:]] == ["off", "on"]
