"""Ticket histories, built from entry bodies without git, processes or a file."""

from scarsd.contracts import results
from scarsd.contracts.feedback import Feedback
from scarsd.contracts.record import Allowance, Record
from scarsd.contracts.results import Decision, Decline, Finding, Job, Plan, Premise, Retraction, Triage, Verdict
from scarsd.contracts.settings import Settings
from scarsd.contracts.suite import DiffSummary, SuiteRun
from scarsd.contracts.team import StageRun, TeamGate
from scarsd.contracts.ticket import Ticket
from scarsd.contracts.transcript import Usage
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.proof import Proof
from scarsd.gate.square import Tally
from scarsd.ledger import entries
from scarsd.ledger.attestations import attestations_due
from scarsd.ledger.entries import statements as testimonies
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.switch import switch

ROLES = {"archaeologist": "digger", "tdd": "author", "critic": ["critic", "second", "third"], "triage": "sorter"}
WITNESS = "tests/test_new.py::test_it"
BLOCKER = Finding(pillar="intent", severity="blocker", path="app.py", problem="It is special-cased")
ALLOWANCE = Allowance(tokens=1000, usd=None, steps=10, seconds=60, command_s=10)


def config(**settings):
    return entries.RunConfig(
        settings=Settings(**{"roles": ROLES, "mutants": {"limit": 0}, **settings}), path="/usr/bin"
    )


def opened(*, body="It is broken.", proof=None, checked_candidate=None, team=(), **settings):
    ticket = Ticket(id="T-1", title="Fix it", body=body, source="tickets/T-1.md", proof=proof)
    return entries.Opened(
        rules=CURRENT_RULES,
        ticket=ticket,
        base="base",
        config=config(**settings),
        rubric="rubric",
        checked_candidate=checked_candidate,
        gate=TeamGate(**dict(team)),
    )


def suite_run(tree="base", *, files=None, exit_code=0, problem=None):
    return SuiteRun(
        tree=tree,
        files=files,
        attempt=1,
        exit_code=exit_code,
        problem=problem,
        report=None,
        raw=(),
        output="",
        seconds=0,
    )


def candidate(tree, *, forbidden_edits=(), checks_changed=(), unresolved=()):
    diff = DiffSummary(
        test_files=("tests/test_new.py",),
        code_files=("app.py",),
        runnable=None,
        has_code=True,
        lines_changed=2,
        checks_changed=checks_changed,
        shrunk_tests=(),
        changed_doctests=(),
        new_dependencies=(),
    )
    return entries.Candidate(
        commit=tree, tree=tree, diff=diff, forbidden_edits=forbidden_edits, clean=tree, unresolved=dict(unresolved)
    )


def branch_base(tree, *, base="base", conflicts=(), stages=()):
    """`conflicts` are the jobs whose files have one."""
    marked = {f"{job}.py": job for job in conflicts}
    return entries.BranchBase(
        base=base,
        stages=dict(stages),
        tip=tree,
        parents=(tree,),
        candidate=candidate(tree, unresolved=marked),
        conflicts=[entries.Conflict(path=path, job=job, why="") for path, job in marked.items()],
    )


class History:
    """Each method appends what one step or one worker would, with the attestations that fall due."""

    def __init__(self, **opening):
        self.entries = []
        self.add(opened(**opening))

    @property
    def case(self):
        return switch(self.state)

    def add(self, *bodies, actor=entries.ORCHESTRATOR):
        for body in bodies:
            seq = len(self.entries)
            self.entries.append(
                entries.Entry(ticket="T-1", seq=seq, previous="", at=seq, actor=actor, act=body.act, body=body)
            )
        self.state = fold(self.entries)
        due = attestations_due(self.state)
        return self.add(*due) if due else self

    def assign(self, job, *findings, model=None, allowance=ALLOWANCE):
        state = self.state
        busy = [worker.record.model for worker in state.history.running]
        tree = state.change.candidate.tree if state.change.candidate else "base"
        record = Record(
            id=f"{job}-{len(state.history.workers)}",
            ticket="T-1",
            job=job,
            model=model or next(each for each in state.available(job.role) if each not in busy),
            pool=[each.id for each in state.settings.pool(job.role)],
            base="base",
            commit=tree,
            tree=tree,
            environment=state.environment,
            allowance=allowance,
            prompt="",
            brief="",
        )
        items = [
            entries.Item(id=f"F{n}", finding=each, repro_fails=(f"{each.repro.path}::test_it",) if each.repro else ())
            for n, each in enumerate(findings, 1)
        ]
        if job is Job.TRIAGE and (faults := [name for name in GateStatus(state).faults if not state.ruling(name)]):
            items = [entries.Item(id=f"F{n}", finding=BLOCKER, condition=name) for n, name in enumerate(faults, 1)]
        if job is Job.TRIAGE and state.delivery.reopening and state.delivery.reopening.awaits_triage:
            items = state.delivery.reopening.items
        return self.add(entries.Assigned(record=record, items=items))

    def end(self, job, ending, *, usd=0.0, **fields):
        """End the worker that is running, or else a new one."""
        if not self.state.history.running:
            self.assign(job)
        worker = self.state.history.running[0].record.id
        return self.add(ending(worker=worker, transcript=None, usage=Usage(tokens=100, usd=usd), **fields))

    def offer(self, status="established", *, files=("app.py",), proof="red_green", jobs=(Job.TESTS, Job.FIX), usd=0.0):
        plan = Plan(premises=[Premise(claim="It is broken", status=status)], summary="Fix.", files=files, proof=proof)
        return self.end(Job.PLAN, entries.Proposed, plan=plan, unfounded=(), proof=proof, jobs=jobs, usd=usd)

    def declare(self, actor=entries.ORCHESTRATOR):
        return self.add(entries.Declared(worker=self.state.planning.offer.worker), actor=actor)

    def measure(self):
        return self.add(entries.BaselineRan(run=suite_run()))

    def hand_in(self, job, tree, **faults):
        result = results.RESULT_OF[job](summary="Done.")
        return self.end(job, entries.Responded, result=result, candidate=candidate(tree, **faults))

    def prove(self, extent="whole", *, problem=None, tested=(), **found):
        tree = self.state.change.candidate.tree
        tally = Tally(passed=1, failed=0, skipped=0, broken=0, whole=True, problem=None)
        squares, runs = {"baseline": tally, "red": tally}, {}
        usual = {"newly_failing": (WITNESS,), "new_tests": (WITNESS,)}
        if extent != "red":
            squares["green"] = tally.model_copy(update={"whole": extent == "whole" and not problem, "problem": problem})
            runs["green"] = [suite_run(each) for each in (tree, *tested)]
            usual["witnesses"] = (WITNESS,)
        return self.add(
            entries.Proved(tree=tree, runs=runs, proof=Proof(extent=extent, squares=squares, **usual | found))
        )

    def stage(self, name, exit_code=0, **values):
        """An exit code of None is a timeout. Values are JSON literals."""
        problem = "timed out" if exit_code is None else None
        run = StageRun(
            tree=self.state.change.candidate.tree,
            command=name,
            exit_code=exit_code,
            problem=problem,
            output="",
            report=None,
            seconds=0,
        )
        return self.add(entries.Staged(stage=name, run=run, values=values or None))

    def submit(self, values, *, tree=None, signers=None):
        said = {"person": "ci", "tree": tree or self.state.change.candidate.tree, "identity": _identity(signers)}
        return self.add(testimonies.Submitted(values=values, **said), actor="ci")

    def say(self, person, *, approves=True, signers=None):
        word = testimonies.SignedOff if approves else testimonies.Objected
        said = {"person": person, "tree": self.state.change.candidate.tree, "identity": _identity(signers)}
        return self.add(word(because="So.", **said), actor=person)

    def judge(self, verdict):
        result = Verdict(verdict=verdict, findings=[BLOCKER] if verdict == "fail" else [])
        return self.end(Job.VERDICT, entries.Responded, result=result)

    def sort(self, *actions, job=None, findings=(BLOCKER,)):
        if not self.state.history.running:
            self.assign(Job.TRIAGE, *findings)
        items = [Decision(finding=f"F{n}", action=each, reason="So.", job=job) for n, each in enumerate(actions, 1)]
        return self.end(Job.TRIAGE, entries.Responded, result=Triage(items=items))

    def decline(self, job):
        return self.end(job, entries.Declined, result=Decline(reason="It is unclear."))

    def retract(self, job, premise):
        return self.end(
            job, entries.Declined, result=Retraction(premise=premise, scope="a", observed="b", predicate="c")
        )

    def fail(self, job, outcome="failed", *, permanent=False):
        return self.end(job, entries.Failed, outcome=outcome, reason="It crashed.", permanent=permanent)

    def waive(self, condition):
        return self.add(
            entries.Waived(condition=condition, tree=self.state.change.candidate.tree, because="So."), actor="me"
        )

    def reject(self):
        return self.add(entries.Rejected(because="Not like that."), actor="me")

    def reopen(self, *texts, on=None):
        delivery, feedback = self.state.delivery.end, [Feedback(text=text, author="me") for text in texts]
        on = on or branch_base(delivery.tree, base=self.state.opened.base)
        reopened = entries.Reopened(
            config=self.state.run.config, delivered=delivery.commit, branch_base=on, feedback=feedback
        )
        return self.add(reopened, actor="me")

    def deliver(self):
        tree = self.state.change.candidate.tree
        return self.add(
            entries.DeliveryPrepared(commit=tree, tree=tree), entries.Delivered(branch="b", commit=tree, tree=tree)
        )


def _identity(signers):
    return testimonies.Signature(armoured="", signers=signers) if signers else "asserted"


def planned(**opening):
    return History(**opening).offer().declare().measure()


def red(**opening):
    return planned(**opening).hand_in(Job.TESTS, "tests").prove("red")


def fixed(**opening):
    return red(**opening).hand_in(Job.FIX, "fix")
