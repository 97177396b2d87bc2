"""The updates that change several parts of a ticket's state at once. Only `fold` calls them."""

from dataclasses import replace

from scarsd.contracts.results import Decline, FixWritten, Job, TestsWritten, Triage
from scarsd.ledger import entries
from scarsd.ledger.entries import Candidate
from scarsd.ledger.entries.statements import Objected, SignedOff
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.repairs import TriageResult
from scarsd.ledger.state.ticket import TicketState


def resume(state: TicketState, config: entries.RunConfig) -> None:
    """Begin the next run. A job that was declined is tried again only if its role has other models now."""
    if decline := state.planning.decline:
        role = decline.worker.record.job.role
        if config.settings.pool(role) != state.settings.pool(role):
            state.planning.decline = None
    state.run = state.run.resumed(config, state.now)
    state.change.forget_unfinished_stages()
    state.services.service_error = None


def reopen(state: TicketState, reopened: entries.Reopened) -> None:
    """Take up a delivered ticket again. It keeps its plan, and each job gets all its rounds back."""
    resume(state, reopened.config)
    state.delivery.end = None
    state.delivery.reopenings.append(Reopening(reopened.feedback))
    state.repairs.accepted.clear()
    state.repairs.results.clear()
    state.repairs.has_had_survivors = False
    state.services.triaged_ids |= {each.outside_id for each in reopened.feedback if each.outside_id}
    continue_from(state, reopened.branch_base)


def continue_from(state: TicketState, branch_base: entries.BranchBase) -> None:
    """Go on from the delivered branch as it is now. It may have gained commits, or moved to a new base."""
    is_new_base = branch_base.base != state.opened.base
    if is_new_base:
        unchanged = {name for name, stage in branch_base.stages.items() if stage == state.gate.stages.get(name)}
        state.change.forget_base(unchanged)
        state.opened = state.opened.moved(branch_base.base, branch_base.stages, branch_base.signers)
        state.delivery.amendments.append(branch_base.base)
    # The proof of a tree that has not changed still stands.
    if is_new_base or state.change.tree != branch_base.candidate.tree:
        _hand_in(state, branch_base.candidate, None)
        state.change.frozen_tree = None
    state.delivery.branch_base, state.delivery.intent = branch_base, None
    state.repairs.owed |= {conflict.job for conflict in branch_base.conflicts}


def end_worker(state: TicketState, ending: entries.Ending, at: float) -> None:
    """Record a worker's ending, and take in its result unless the ticket has started from scratch meanwhile."""
    worker = state.history.end_worker(ending, at)
    if state.run.is_outdated(worker):
        return
    if isinstance(ending, entries.Failed):
        state.run.count_failure(worker)
        return
    job = worker.record.job
    state.repairs.results[job] += 1
    match ending:
        case entries.Proposed():
            state.planning.offer = ending
            state.repairs.authors[job] = ending.worker
        case entries.Declined():
            state.planning.record_refusal(worker, ending)
        case entries.Responded(result=TestsWritten() | FixWritten(), candidate=Candidate() as candidate):
            if job is Job.TESTS and state.survivors_to_catch:
                state.repairs.has_had_survivors = True
            _hand_in(state, candidate, job)
            if isinstance(ending.result, FixWritten) and (message := (ending.result.message or "").strip()):
                state.delivery.set_message(message)
            state.repairs.finish(job, ending.worker, candidate)
        case entries.Responded(result=Triage() as triage):
            _record_triage(state, TriageResult.of(worker.items, triage), worker.record.tree)


def _hand_in(state: TicketState, candidate: Candidate, job: Job | None) -> None:
    """Replace the candidate. A prepared delivery or an objection was about the old one."""
    state.change.hand_in(candidate, job)
    state.delivery.intent = None
    state.repairs.objected = False


def _record_triage(state: TicketState, result: TriageResult, tree: str) -> None:
    """Triage answers one of three things: a team's failing conditions, feedback on a delivery, or the critics."""
    if rulings := {(tree, item.condition): decision for item, decision in result.decided if item.condition}:
        # Whatever Triage disputes is checked again on the next tree, so what it accepts need not wait for a person.
        state.repairs.rulings |= rulings
        state.repairs.accept(result, state.planning)
        return
    if state.delivery.awaits_triage:
        state.delivery.answer_feedback(result, tree)
    else:
        state.repairs.triage_results[tree] = result
    if not result.disputed:
        state.repairs.accept(result, state.planning)


def add_repros(state: TicketState, candidate: Candidate) -> None:
    """Take the candidate that has the critics' failing tests added to it."""
    _hand_in(state, candidate, None)
    state.repairs.repros_pending = False


def approve_plan(state: TicketState, actor: str, declared: entries.Declared) -> None:
    state.planning.approve(actor, declared)
    state.repairs.owed = state.change.conflicted_jobs
    if state.planning.plan:
        state.repairs.owed.update(state.planning.plan.jobs)


def revoke(state: TicketState) -> None:
    """Act on a retraction. If the fix job disputes the tests, they are written again. Otherwise the plan is dropped."""
    refusal, state.planning.retraction = state.planning.retraction, None
    if refusal is None or isinstance(refusal.result, Decline):
        return
    state.planning.retracted.append(refusal.result)
    if refusal.result.premise.strip().lower() == "tests" and refusal.worker.record.job is Job.FIX:
        state.repairs.send_back(Job.TESTS)
        return
    state.repairs.send_back(Job.PLAN)
    state.planning = replace(state.planning, plan=None, declaration=None)
    state.repairs = replace(state.repairs, owed=set(), authors={}, repros_pending=bool(state.repairs.repros))
    state.change = state.change.without_work()
    state.delivery.set_message(None)
    if state.delivery.branch_base:
        # Starting again from the base would undo what a person has added to the branch.
        _hand_in(state, state.delivery.branch_base.candidate, None)


def reject(state: TicketState, because: str) -> None:
    """Send back whatever a person was asked about, with their reason for the next worker."""
    planning, repairs = state.planning, state.repairs
    planning.guidance.append(because)
    repairs.objected = False
    declined, planning.decline = planning.decline, None
    if planning.offer:
        planning.offer = None
        repairs.send_back(Job.PLAN)
    elif declined and declined.worker.record.job in (Job.PLAN, Job.TESTS, Job.FIX):
        pass  # The job that gave up is still owed, and is now told why it should go on.
    elif state.delivery.awaits_triage:
        pass  # The same goes for Triage.
    elif candidate := state.change.candidate:
        if result := repairs.triage_results.get(candidate.tree):
            repairs.accept(result, planning)
        repairs.send_back(Job.TESTS if _is_asking_about_tests(state, candidate) else planning.repairer())


def _is_asking_about_tests(state: TicketState, candidate: Candidate) -> bool:
    """Whether a person is being asked about edits to the tests or gaps in them, which a fix job could not mend."""
    gate_status = GateStatus(state)
    if state.survivors_to_catch and "pinned" in gate_status.open:
        return True
    return bool(candidate.diff.test_files) and gate_status.fails("tests_kept") and "tests_kept" in gate_status.open


def sign_off_or_object(state: TicketState, answer: SignedOff | Objected) -> None:
    """An objection asks for a repair. It is no veto: until the repair begins, enough sign-offs can call it off."""
    state.history.sign_offs[answer.tree, answer.person] = answer
    repairs = state.repairs
    if isinstance(answer, Objected) and state.is_repairable:
        is_only_reason = repairs.objected or not repairs.owed
        reject(state, answer.because)
        repairs.objected = is_only_reason
    elif repairs.objected and GateStatus(state).complete:
        repairs.owed, repairs.objected = set(), False
        state.planning.decline = None


def waive(state: TicketState, person: str, waiver: entries.Waived) -> None:
    """Record a waiver, and call off the repairs that it makes needless. Conflict markers must still be removed."""
    state.change.waivers.append((person, waiver))
    state.planning.decline = None
    gate_status = GateStatus(state)
    was_for_this_fault = state.ruling(waiver.condition) and not gate_status.faults
    if was_for_this_fault or gate_status.holds("reviewed"):
        state.repairs.owed &= state.change.conflicted_jobs
    if gate_status.holds("reviewed"):  # A person takes a reviewed tree as it is.
        state.repairs.drop_repros(waiver.tree)
        if state.delivery.reopening:
            state.delivery.reopening.faulted_tree = None
