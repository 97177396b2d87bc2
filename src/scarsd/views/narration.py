"""Describes each ledger entry in one sentence."""

from collections.abc import Sequence
from typing import assert_never

from scarsd.contracts.results import Decline, FixWritten, Job, Plan, Retraction, TestsWritten, Triage, Verdict
from scarsd.contracts.suite import SuiteRun
from scarsd.contracts.team import StageRun
from scarsd.contracts.text import counted, listed
from scarsd.gate.proof import Proof
from scarsd.ledger import entries
from scarsd.ledger.entries import Body, Candidate, services, statements
from scarsd.views.text import one_line
from scarsd.workspace.runs.progress import RunProgress

DOING = {
    Job.PLAN: "checking the ticket against code and history",
    Job.TESTS: "writing tests",
    Job.FIX: "writing the fix",
    Job.VERDICT: "reviewing the change",
    Job.TRIAGE: "sorting the findings",
}
_POSTED = {
    "status": "set the commit's status",
    "answers": "answered on the pull request",
    "question": "put the question on the ticket",
    "handover": "statement on the pull request that a person decides",
}


def narrate(body: Body) -> str:
    ran = body.run if isinstance(body, entries.BaselineRan | entries.Staged) else body
    node = ran.node if isinstance(ran, entries.Ending | SuiteRun | StageRun) else None
    return f"{_sentence(body)} (on {node})" if node else _sentence(body)


def tests_done(runs: Sequence[RunProgress]) -> str:
    if not any(run.done for run in runs):
        return f"building or starting the tests: {', '.join(dict.fromkeys(run.square for run in runs))}"
    counts = (f"{run.square} {run.done:,}{f'/{run.total:,}' if run.total else ''}" for run in runs)
    return f"tests done: {', '.join(counts)}"


def _sentence(body: Body) -> str:
    if isinstance(body, services.Exchange):
        return _service_event(body)
    match body:
        case entries.Opened():
            return f"opened at {body.base[:12]}: {one_line(body.ticket.title)}"
        case entries.Reopened(feedback=()):
            return f"reopened, to stand on {body.branch_base.base[:12]}{_conflicts(body.branch_base)}"
        case entries.Reopened():
            return f"reopened, for {counted(len(body.feedback), 'item')} of feedback"
        case entries.CaughtUp():
            return f"took in the branch, which had moved to {body.branch_base.tip[:12]}{_conflicts(body.branch_base)}"
        case entries.Assigned():
            return f"{body.record.model.id} is {DOING[body.record.job]}"
        case entries.Proposed():
            return _plan(body.plan)
        case entries.Responded() | entries.Declined():
            return _result(body.result, body.candidate if isinstance(body, entries.Responded) else None)
        case entries.Failed():
            return f"{body.outcome}: {one_line(body.reason)}".removesuffix(": ")
        case entries.HandedOff():
            return f"{body.successor} takes over from {body.worker}"
        case entries.Rejected() | entries.Closed() | entries.Stopped():
            return f"{body.kind}: {one_line(body.because)}".removesuffix(": ")
        case entries.Declared():
            return f"accepted the plan: {one_line(body.because)}".removesuffix(": ")
        case entries.Waived():
            return f"waived {body.condition} for tree {body.tree[:12]}: {one_line(body.because)}"
        case entries.Delivered():
            return f"delivered {body.branch} at {body.commit[:12]}"
        case entries.Passed():
            return f"tree {body.tree[:12]} meets every condition"
        case entries.Resumed():
            return "resumed"
        case entries.BaselineRan():
            return f"ran the suite on the untouched code, in {body.run.seconds:.1f} s"
        case entries.Proved():
            return _proof(body.proof)
        case entries.Mutated():
            return _mutants(body)
        case entries.Staged(run=run):
            ended = run.problem or (f"failed with status {run.exit_code}" if run.exit_code else "passed")
            return f"the stage {body.stage} {one_line(ended)}" + ("" if run.problem else f", in {run.seconds:.1f} s")
        case statements.SignedOff() | statements.Objected():
            verb = "signed off" if isinstance(body, statements.SignedOff) else "objected to"
            return f"{verb} tree {body.tree[:12]} ({identity_words(body)}): {one_line(body.because)}".removesuffix(": ")
        case statements.Submitted():
            values = one_line(", ".join(f"{key}={literal}" for key, literal in body.values.items()))
            return f"submitted {values} for tree {body.tree[:12]} ({identity_words(body)})"
        case entries.Inherited():
            return f"this tree was judged before, under {listed(sorted({review.ticket for review in body.reviews}))}"
        case entries.ReprosAdded():
            return "added the critic's failing test to the tests, for good"
        case entries.Revoked():
            return "acted on the retraction" + (f", and kept the work at {body.kept}" if body.kept else "")
        case entries.DeliveryPrepared(unsigned_because=str(because)):
            return f"about to deliver {body.commit[:12]}, unsigned: {one_line(because)}"
        case entries.DeliveryPrepared():
            return f"about to deliver {body.commit[:12]}"
        case entries.Attested():
            return f"the work of {body.worker} is {body.quality}"
        case _:
            assert_never(body)


def _service_event(body: services.Exchange) -> str:
    match body:
        case services.PullAsked():
            return f"a pull request is asked for, into {one_line(body.into)} of {body.forge.project}"
        case services.Pushed():
            return f"pushed {body.commit[:12]}"
        case services.PullWritten():
            return f"wrote the pull request: {one_line(body.url, 500)}"
        case services.PullEnded():
            return f"the pull request is {body.state}, and no longer watched"
        case services.Posted():
            return _POSTED[body.subject]
        case services.HandedOver():
            return f"left {counted(len(body.items), 'item')} of feedback to a person"
        case services.ServiceFailed():
            return f"the tracker or forge failed: {one_line(body.because, 500)}"
        case services.Retried():
            return "tried the tracker or forge again"
        case _:
            assert_never(body)


def _conflicts(branch_base: entries.BranchBase) -> str:
    paths = [conflict.path for conflict in branch_base.conflicts]
    return f"; {counted(len(paths), 'conflict')}: {one_line(listed(paths, 3))}" if paths else ""


def identity_words(statement: statements.Statement) -> str:
    return "identity only asserted" if statement.identity == "asserted" else "SSH-signed"


def _plan(plan: Plan) -> str:
    held = sum(premise.status == "established" for premise in plan.premises)
    files = one_line(listed(plan.files, 3)) or "nothing"
    return f"{held} of {counted(len(plan.premises), 'premise')} established; would change {files}"


def _result(
    result: TestsWritten | FixWritten | Verdict | Triage | Decline | Retraction, candidate: Candidate | None
) -> str:
    match result:
        case TestsWritten() | FixWritten():
            what = "tests" if isinstance(result, TestsWritten) else "a fix"
            forbidden_edits = candidate.forbidden_edits if candidate else ()
            outside = (
                f"; changed files that it must not: {one_line(listed(forbidden_edits))}" if forbidden_edits else ""
            )
            return f'handed in {what}: "{one_line(result.summary, 120)}"{outside}'
        case Verdict(verdict="pass"):
            return "passed it" + (f", with {counted(len(result.findings), 'note')}" if result.findings else "")
        case Verdict():
            more = f" (and {len(result.blockers) - 1} more)" if len(result.blockers) > 1 else ""
            return f"rejected it: {one_line(result.blockers[0].problem)}{more}"
        case Triage():
            return "; ".join(f"{item.action} {item.finding}: {one_line(item.reason, 120)}" for item in result.items)
        case Decline():
            return f"gave up: {one_line(result.reason)}"
        case Retraction():
            return f'retracted "{one_line(result.premise, 80)}": {one_line(result.observed)}'
        case _:
            assert_never(result)


def _mutants(mutated: entries.Mutated) -> str:
    if not (mutated.tried or mutated.untried):
        return "found no line to make a wrong version of"
    tried = f"tried {counted(mutated.tried, 'wrong version')}"
    tried += f" and left {mutated.untried:,}" if mutated.untried else ""
    if not mutated.survivors:
        return f"{tried}; none survived"
    first, *others = mutated.survivors
    more = f" (and {len(others)} more)" if others else ""
    return f"{tried}; {one_line(f'{first.path}:{first.line}: {first.finding}')}{more}"


def _proof(proof: Proof) -> str:
    if not (green := proof.squares.get("green")):
        if (red := proof.squares.get("red")) and red.problem:
            return f"without the fix, the suite {one_line(red.problem)}"
        return f"without the fix, {counted(len(proof.newly_failing), 'test')} newly failed"
    if green.problem:
        return f"with the fix, the suite {one_line(green.problem)}"
    if proof.over_limit("replay"):
        return f"with the fix, the old suite {one_line(proof.squares['replay'].problem or '')}"
    if failing := sorted({*proof.unfixed, *proof.regressions}):
        return f"with the fix, {counted(len(failing), 'test')} did not pass: {one_line(listed(failing, 2))}"
    witnessed = f"; {len(proof.witnesses):,} of them failed without it" if proof.witnesses else ""
    return f"with the fix, {counted(green.passed, 'test')} passed{witnessed}"
