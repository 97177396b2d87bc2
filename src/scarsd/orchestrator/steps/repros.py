"""Runs the failing test (repro) that a critic gives with a finding, and adds it to the tests once Triage accepts it."""

from scarsd.contracts.results import Finding
from scarsd.contracts.suite import file_of
from scarsd.contracts.text import clipped, listed
from scarsd.execution.concurrency import in_thread
from scarsd.ledger.entries import Candidate, Item, ReprosAdded
from scarsd.orchestrator.steps.candidates import candidate_of
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.mutants import with_mutant_tried
from scarsd.workspace.diff.split import is_test_file
from scarsd.workspace.git.repository import GitError
from scarsd.workspace.runs.suite import load_report


async def items_for_triage(context: StepContext) -> tuple[Item, ...]:
    """The feedback that reopened the ticket, or else the blockers that stand against the candidate, numbered."""
    if (reopening := context.state.delivery.reopening) and reopening.awaits_triage:
        return reopening.items
    candidate = context.state.change.candidate
    assert candidate, "only a candidate is ever rejected"
    blockers = [finding for review in context.state.rejections(candidate.tree) for finding in review.verdict.blockers]
    items = [await _try_repro(context, candidate, f"F{at}", each) for at, each in enumerate(blockers, 1)]
    return tuple([await with_mutant_tried(context, candidate, item) for item in items])


async def _try_repro(context: StepContext, candidate: Candidate, number: str, finding: Finding) -> Item:
    def unusable(why: str) -> Item:
        return Item(id=number, finding=finding, observed=f"Its repro {why}, so it shows nothing.")

    repo, tests, repro = context.repo, context.state.settings.tests, finding.repro
    if repro is None:
        return Item(id=number, finding=finding)
    if not is_test_file(tests)(repro.path) or repo.read(candidate.commit, repro.path) is not None:
        return unusable("is not a new test file")
    try:
        commit = repo.candidate(repo.with_files(candidate.commit, {repro.path: repro.content.encode()}), context.base)
    except GitError:
        return unusable("has a path that no file can have")
    run = await context.run_suite("green", commit, (repro.path,) if tests.select else None)
    if run.report is None:
        return unusable(f"made a run that {run.problem}")
    report = await in_thread(load_report, repo.state.blobs, run.report)
    failing = {test for test, status in report.cases.items() if status == "failed"}
    if own := {test for test in report.cases if file_of(test) == repro.path}:
        failing &= own
    elif repro.path in report.load_errors:
        return unusable("does not load")
    else:
        # This runner does not name tests by file, so the repro's are those that the candidate alone does not have.
        alone = await context.run_suite("green", candidate.commit)
        failing -= load_report(repo.state.blobs, alone.report).cases.keys() if alone.report else failing
    if not failing:
        return unusable("does not fail on this tree")
    names = tuple(sorted(failing))
    observed = f"scarsd ran its repro: {listed(names)} failed.\n{clipped(report.messages.get(names[0], ''), 1500)}"
    return Item(id=number, finding=finding, repro_run=run, repro_fails=names, observed=observed)


async def add_repros(context: StepContext) -> None:
    state, repo = context.state, context.repo
    onto = state.change.candidate.commit if state.change.candidate else context.base
    commit = repo.candidate(repo.with_files(onto, state.repairs.repro_files), context.base)
    context.decide(ReprosAdded(candidate=await in_thread(candidate_of, repo, state, commit)))
