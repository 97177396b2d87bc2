"""Evaluates the gate's conditions against a ticket's state, and says which hold and why the others do not."""

from collections.abc import Iterator
from dataclasses import replace

from scarsd.contracts.results import Job
from scarsd.gate.conditions import EvidenceSet, Judgement, Not, Predicate, all_of
from scarsd.gate.evidence import Digest, Evidence, Insufficient, ObservedAbsent, Present
from scarsd.gate.rules import Fact, Scope, assertions_fact, conditions, count, diff_facts, mutant_fact, proof_facts
from scarsd.gate.stages import Progress, progress
from scarsd.gate.team import SIGNED_OFF, team_part
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import ORCHESTRATOR, Candidate, RecordedVerdict
from scarsd.ledger.state.team_evidence import shortfall, sign_off_tally, team_evidence
from scarsd.ledger.state.ticket import TicketState


class GateStatus:
    def __init__(self, state: TicketState) -> None:
        tree = state.change.tree
        review = None if state.is_check and not state.settings.roles.critic else state.settings.review
        conflicted = bool(state.delivery.branch_base and state.delivery.branch_base.conflicts)
        team = team_part(state.gate)
        scope = Scope(
            state.opened.rules, state.proof_kind, tree or "", review, state.is_check, conflicted, state.requires_pins
        )
        stages = conditions(scope, team)
        self._state = state
        self.team = [each.name for each in (*team.stages, *team.conditions)]
        """The names of the team's own stages and conditions."""
        self.conditions = {stage.name: stage for stage in stages}
        self.waived = [stage.name for stage in stages if stage.waivable and state.change.waiver(stage.name)]
        evidence = list(_evidence(state, tree, self.waived))
        from_team = team_evidence(state, tree, evidence) if tree else ()
        self._evidence_set = EvidenceSet([*evidence, *from_team], tree, state.now)
        self.judgements = {stage.name: self._evidence_set.judge(stage.requirement) for stage in stages}
        completion = self._evidence_set.judge(all_of(*(stage.or_waived for stage in stages)))
        self.complete = completion.truth is Truth.TRUE
        graph = {stage.name: stage.after for stage in stages}
        satisfied = [name for name, met in zip(graph, completion.members, strict=True) if met.truth is Truth.TRUE]
        self._ready = [name for name, at in progress(graph, (), satisfied).items() if at is Progress.READY]
        self.progress = progress(graph, [name for name in self._ready if self.why(name)], satisfied)

    def truth(self, name: str) -> Truth:
        return self.judgements[name].truth

    def holds(self, name: str) -> bool:
        """Whether a condition is out of the way: true, waived, or not one that applies."""
        return name not in self.conditions or name in self.waived or self.truth(name) is Truth.TRUE

    def fails(self, name: str) -> bool:
        return not self.holds(name) and self.truth(name) is Truth.FALSE

    def why(self, name: str) -> str:
        """What was observed that keeps a condition from being true, in plain words."""
        state, judgement = self._state, self.judgements[name]
        is_condition = name in self.team and name not in state.gate.stages
        # Missing evidence is worth mentioning only once the ticket is waiting for it.
        if (is_condition or name == SIGNED_OFF) and name not in self._ready and judgement.truth is not Truth.FALSE:
            return ""
        if name == SIGNED_OFF:
            return sign_off_tally(state, judgement)
        reasons = (shortfall(state, each) if is_condition else _reason(each) for each in judgement.obstacles())
        return ". ".join(dict.fromkeys(reason for reason in reasons if reason))

    @property
    def ready_stages(self) -> list[str]:
        """The team's stages that can run on the candidate now, and have not."""
        return [name for name in self._ready if name in self._state.gate.stages and not self._state.change.staged(name)]

    @property
    def faults(self) -> list[str]:
        """The team's stages and conditions that this very tree fails. No repair answers evidence about another."""
        whole = self._evidence_set
        here = replace(whole, evidence=[each for each in whole.evidence if each.subject == whole.subject])
        ready = (self.conditions[name] for name in self._ready if name in self.team)
        return [each.name for each in ready if here.judge(each.requirement).truth is Truth.FALSE]

    @property
    def open(self) -> list[str]:
        """The conditions that hold the ticket now, not those of stages yet to come."""
        if self.fails("frozen"):
            return ["frozen"]  # Such a tree is never run, so the stages before this one stay unknown.
        current = [name for name, at in self.progress.items() if at in (Progress.READY, Progress.OPEN)]
        return [name for name in current if self.progress[name] is Progress.OPEN] or current


def _reason(leaf: Judgement) -> str:
    match leaf.requirement, leaf.resolution:
        case Not(), _:
            return "What must not hold does" if leaf.truth is Truth.FALSE else ""
        case _, Present(evidence) | ObservedAbsent(evidence):
            return evidence.detail
        case Predicate(key), Insufficient(evidence, objection):
            return evidence.detail if not evidence.complete else f"The evidence for {key} does not count: {objection}"
    return ""


def _evidence(state: TicketState, tree: str | None, waived: list[str]) -> Iterator[Evidence]:
    def observed(fact: Fact, subject: str | None = tree) -> Evidence:
        return Evidence(fact.key, fact.value, subject, state.now, complete=fact.complete, detail=fact.detail)

    def submitted(fact: Fact) -> Evidence:
        return replace(observed(fact), arrival="submitted")

    if plan := state.planning.plan or state.planning.offer:
        doubtful = [f"{each.claim} ({each.status})" for each in plan.plan.premises if each.status != "established"]
        yield observed(count("plan.doubtful", doubtful, "premise", "did not check out"))
        approval = state.planning.declaration if state.planning.plan else None
        yield submitted(Fact("plan.approved", approval is not None and approval[0] != ORCHESTRATOR))
    for name in waived:
        yield submitted(Fact(f"waived.{name}", True))
    if not state.change.candidate:
        return
    yield from map(observed, _candidate_facts(state, state.change.candidate))
    if state.change.proved:
        yield from (observed(fact, state.change.proved.tree) for fact in proof_facts(state.change.proved.proof))
        # The first evidence decides, so a run of any other tree goes first.
        for run in sorted(state.change.proved.runs.get("green", ()), key=lambda run: run.tree == tree):
            yield observed(Fact("tree.tested", Digest(run.tree), "Another tree was tested"))
    if mutated := state.change.mutated:
        yield observed(mutant_fact(mutated.survivors, len(mutated.having("untried"))), mutated.tree)
    rejections = state.rejections(state.change.candidate.tree)
    yield submitted(Fact("review.standing", len(rejections), ". ".join(map(_objections, rejections))))
    for number, review in enumerate(state.verdicts):
        yield submitted(Fact(f"review.{number}", review.verdict.verdict))


def _candidate_facts(state: TicketState, candidate: Candidate) -> Iterator[Fact]:
    # Where red is left out, nothing else would speak for a tests job that changed code.
    in_red = state.change.handed_in_by is Job.TESTS and state.proof_kind == "red_green"
    problem = f"changed by the {state.change.handed_in_by} job, which is not allowed"
    yield count("tests.strays", candidate.forbidden_edits if in_red else (), "code file", problem)
    if not in_red or Job.FIX not in state.repairs.owed:
        yield count("fix.strays", () if in_red else candidate.forbidden_edits, "file", problem)
    yield count("kept.repros", candidate.altered_repros, "critic's test file", "got changed")
    yield count("merge.markers", candidate.unresolved, "file", "kept conflict markers")
    yield from diff_facts(candidate.diff)
    yield assertions_fact(candidate.diff, state.planning.plan.plan.changed_tests if state.planning.plan else ())
    delivered = state.delivery.intent.tree if state.delivery.intent else candidate.tree
    yield Fact("tree.delivered", Digest(delivered), "Another tree would be delivered")


def _objections(review: RecordedVerdict) -> str:
    problems = "; ".join(f"{finding.path}: {finding.problem}" for finding in review.verdict.blockers)
    return f"{review.model} rejected it: {problems}"
