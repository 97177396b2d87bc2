"""The part of a ticket's state that says which jobs must still be done, and why."""

from collections import Counter
from dataclasses import dataclass, field

from scarsd.contracts.results import Decision, Job, Triage
from scarsd.ledger.entries import Candidate, Item
from scarsd.ledger.state.planning import PlanningState


@dataclass(frozen=True)
class TriageResult:
    """Triage's decision on each item that it was given."""

    decided: tuple[tuple[Item, Decision], ...]

    @classmethod
    def of(cls, items: tuple[Item, ...], triage: Triage) -> "TriageResult":
        """Pair each item with its decision. An item that Triage left out is deferred."""
        decisions = {item.id: Decision(finding=item.id, action="defer", reason="No answer.") for item in items}
        decisions |= {decision.finding: decision for decision in triage.items}
        return cls(tuple((item, decisions[item.id]) for item in items))

    @property
    def disputed(self) -> list[tuple[Item, Decision]]:
        """The blockers that Triage did not accept. It is free to turn down a mere note."""
        unaccepted = ((item, decision) for item, decision in self.decided if decision.action != "accept")
        return [(item, decision) for item, decision in unaccepted if item.finding.severity == "blocker"]


@dataclass
class RepairState:
    owed: set[Job] = field(default_factory=set)
    """The jobs that must run, for the first time or again."""
    results: Counter[Job] = field(default_factory=Counter)
    """How many rounds each job has had."""
    authors: dict[Job, str] = field(default_factory=dict)
    """The worker that last did each job."""
    faulted: set[str] = field(default_factory=set)
    """The workers whose work had to be done again."""
    has_had_survivors: bool = False
    """Whether the tests job has had its one try at the mutants that survive."""
    objected: bool = False
    """Whether a repair is owed only because someone refused to sign off."""
    accepted: list[tuple[Item, Decision]] = field(default_factory=list)
    """The findings that Triage accepted, which later briefs pass on."""
    triage_results: dict[str, TriageResult] = field(default_factory=dict)
    """What Triage made of the critics' findings, by tree."""
    rulings: dict[tuple[str, str], Decision] = field(default_factory=dict)
    """What Triage made of a team's failing stage or condition, by tree and name."""
    repros: dict[str, Item] = field(default_factory=dict)
    """The accepted findings that came with a failing test, by the path of that test."""
    repros_pending: bool = False
    """Whether any of those tests has yet to be added to the candidate."""

    @property
    def repro_files(self) -> dict[str, bytes]:
        return {path: item.finding.repro.content.encode() for path, item in self.repros.items() if item.finding.repro}

    def finish(self, job: Job, worker: str, candidate: Candidate) -> None:
        """Mark a job as done. It is owed again at once if it left conflict markers in its own files."""
        self.owed.discard(job)
        self.authors[job] = worker
        self.owed.update(candidate.unresolved.values())
        if job in candidate.unresolved.values():
            self.send_back(job)

    def send_back(self, job: Job) -> None:
        """Blame the job's latest worker, and ask for the job again."""
        if job in self.authors:
            self.faulted.add(self.authors[job])
        if job is not Job.PLAN:
            self.owed.add(job)

    def accept(self, result: TriageResult, planning: PlanningState) -> None:
        """Ask for a repair of each finding that Triage accepted, and keep the failing tests that came with them."""
        for item, decision in result.decided:
            if decision.action != "accept" or (item, decision) in self.accepted:
                continue
            self.accepted.append((item, decision))
            self.send_back(planning.repairer(decision))
            if item.finding.repro and item.repro_fails:
                self.repros[item.finding.repro.path] = item
                self.repros_pending = True

    def drop_repros(self, tree: str) -> None:
        """Forget the failing tests that came with the findings on a tree, because a person has overruled them."""
        if result := self.triage_results.get(tree):
            overruled = [item for item, _ in result.decided]
            self.repros = {path: item for path, item in self.repros.items() if item not in overruled}
            self.repros_pending = False
