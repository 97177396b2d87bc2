"""What a ticket's entries add up to."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from scarsd.contracts.base import digest
from scarsd.contracts.record import Record
from scarsd.contracts.results import Decision, Decline, Job, Retraction
from scarsd.contracts.settings import Environment, Model, Role, Service, Settings
from scarsd.contracts.suite import SuiteRun, file_of
from scarsd.contracts.team import TeamGate
from scarsd.contracts.ticket import ProofKind, Ticket
from scarsd.contracts.transcript import Outcome, Usage
from scarsd.gate.proof import Terms
from scarsd.ledger.correspondence import Correspondence
from scarsd.ledger.entries import (
    Candidate,
    Closed,
    Declared,
    Declined,
    Delivered,
    Ending,
    Failed,
    Footing,
    Intended,
    Item,
    Opened,
    Passed,
    Proposed,
    Proved,
    Review,
    Sitting,
    Staged,
    Stopped,
    Waived,
)
from scarsd.ledger.reopenings import Reopening
from scarsd.ledger.testimonies import Objected, SignedOff, Submitted

FAILURES_ALLOWED = 2
Commitment = Literal["open", "fulfilled", "declined", "delegated", "failed", "expired"]


@dataclass
class Worker:
    """One job given to one model. Whether it was handed in, and whether it was any good, are kept apart."""

    record: Record
    items: tuple[Item, ...]
    started: float
    # As they were when it was given the job, since it can outlive a resume or `run --fresh`.
    sitting: int
    against: str
    tolerated: int
    ended: float | None = None
    ending: Ending | None = None
    successor: str | None = None
    attestation: Literal["sound", "flagged"] | None = None

    @property
    def outcome(self) -> Outcome | None:
        if isinstance(self.ending, Failed):
            return self.ending.outcome
        return "exited" if self.ending else None

    @property
    def was_cut_short(self) -> bool:
        """Whether it ran out of its share of the daemon's cap, which says nothing of its model."""
        allowed = self.record.allowance
        return (
            allowed.is_share and isinstance(self.ending, Failed) and (self.ending.usage.usd or 0) >= (allowed.usd or 0)
        )

    @property
    def commitment(self) -> Commitment:
        match self.ending:
            case None:
                return "open"
            case Declined():
                return "declined"
            case Failed() if self.successor:
                return "delegated"
            case Failed(outcome=outcome):
                return "expired" if outcome == "expired" else "failed"
        return "fulfilled"


@dataclass(frozen=True)
class Sorting:
    """Triage's decision on each item."""

    decided: tuple[tuple[Item, Decision], ...]

    @property
    def disputed(self) -> list[tuple[Item, Decision]]:
        """The blockers that it did not accept. A note may be answered in any way."""
        unaccepted = ((item, decision) for item, decision in self.decided if decision.action != "accept")
        return [(item, decision) for item, decision in unaccepted if item.finding.severity == "blocker"]


@dataclass(frozen=True)
class Said:
    """A worker's decline or retraction."""

    worker: Worker
    result: Decline | Retraction
    commit: str | None


@dataclass
class TicketState:
    """Only `fold` writes to this."""

    opened: Opened  # Its base is the present one, which a rebase moves.
    sitting: Sitting
    opened_at: float
    now: float

    # These two outlast `run --fresh`: money stays spent, and a rejection stays with its tree.
    workers: dict[str, Worker] = field(default_factory=dict)
    reviews: list[Review] = field(default_factory=list)
    # So does what people said of a tree, since each `check` starts afresh. Words go by tree and person.
    words: dict[tuple[str, str], SignedOff | Objected] = field(default_factory=dict)
    submissions: list[tuple[float, Submitted]] = field(default_factory=list)

    # Each `run` is a sitting. They are numbered through fresh starts too.
    this_sitting: int = 0
    opening_sitting: int = 0

    # These last for one `run`.
    stop: Stopped | None = None
    failed: list[Worker] = field(default_factory=list)

    baseline: SuiteRun | None = None
    offer: Proposed | None = None
    plan: Proposed | None = None
    declaration: tuple[str, Declared] | None = None
    retraction: Said | None = None
    decline: Said | None = None

    owed: set[Job] = field(default_factory=set)
    results: Counter[Job] = field(default_factory=Counter)
    authors: dict[Job, str] = field(default_factory=dict)
    faulted: set[str] = field(default_factory=set)
    candidate: Candidate | None = None
    handed_in_by: Job | None = None
    frozen_tree: str | None = None
    proved: Proved | None = None
    frozen_tests: set[str] = field(default_factory=set)
    repros: dict[str, Item] = field(default_factory=dict)
    repros_pending: bool = False
    sortings: dict[str, Sorting] = field(default_factory=dict)
    waivers: list[tuple[str, Waived]] = field(default_factory=list)
    # These two go by tree and by the name of a team's stage or condition.
    stage_runs: dict[tuple[str, str], Staged] = field(default_factory=dict)
    rulings: dict[tuple[str, str], Decision] = field(default_factory=dict)
    # Whether a repair is owed only because someone withheld their sign-off.
    objected: bool = False

    # What later briefs must pass on.
    retracted: list[Retraction] = field(default_factory=list)
    accepted: list[tuple[Item, Decision]] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)

    # A delivered ticket can be taken up again, any number of times.
    deliveries: list[Delivered] = field(default_factory=list)
    own_commits: set[str] = field(default_factory=set)
    reopenings: list[Reopening] = field(default_factory=list)
    footing: Footing | None = None
    amendments: list[str] = field(default_factory=list)

    correspondence: Correspondence = field(default_factory=Correspondence)

    intent: Intended | None = None
    end: Delivered | Passed | Closed | None = None

    @property
    def ticket(self) -> Ticket:
        return self.opened.ticket

    @property
    def settings(self) -> Settings:
        return self.sitting.settings

    def is_from(self, tracker: Service) -> bool:
        """By the opening's settings. A resume may name another project, where the same key is another ticket."""
        return self.ticket.key is not None and self.opened.sitting.settings.tracker.place == tracker.place

    @property
    def gate(self) -> TeamGate:
        return self.opened.gate

    @property
    def environment(self) -> Environment:
        return self.sitting.environment

    @property
    def rank(self) -> tuple[int, float]:
        """Lower goes first: by priority, then age."""
        return self.ticket.priority, self.opened_at

    @property
    def reopening(self) -> Reopening | None:
        """The latest, whether or not it has been delivered."""
        return self.reopenings[-1] if self.reopenings else None

    @property
    def is_publishing(self) -> bool:
        """Whether it has a pull request that is open or still to be opened."""
        return self.correspondence.current is not None and not isinstance(self.end, Closed)

    @property
    def planless(self) -> bool:
        return self.opened.checking is not None

    @property
    def proof_kind(self) -> ProofKind:
        plan = self.plan or self.offer
        return plan.proof if plan else self.ticket.proof or "red_green"

    @property
    def running(self) -> list[Worker]:
        """Workers whose ending is not in the ledger yet."""
        return [worker for worker in self.workers.values() if worker.ending is None]

    @property
    def spent(self) -> Usage:
        return sum((worker.ending.usage for worker in self.workers.values() if worker.ending), Usage())

    @property
    def against(self) -> str:
        """Names the ticket, the rubric, and any accepted feedback or new base. A pass counts only against the same."""
        return digest(" ".join([digest(self.ticket.text), self.opened.rubric, *self.amendments]))

    @property
    def tolerated(self) -> int:
        """How many fails the quorum can absorb."""
        return self.settings.review.critics - self.settings.review.needed

    @property
    def verdicts(self) -> list[Review]:
        """This ticket's verdicts on the candidate, in the order in which they came."""
        subject = (self.ticket.id, self.candidate and self.candidate.tree, self.against)
        return [review for review in self.reviews if (review.ticket, review.tree, review.against) == subject]

    def rejections(self, tree: str) -> list[Review]:
        """The fails on a tree, if they were ever too many for the quorum. No later setting undoes that."""
        fails = [review for review in self.reviews if review.tree == tree and review.verdict.verdict == "fail"]
        return fails if any(len(fails) > min(review.tolerated, self.tolerated) for review in fails) else []

    def waiver(self, condition: str) -> tuple[str, Waived] | None:
        """Who waived a condition for the candidate. Red is about the tests, so its waiver lasts while they do."""
        trees = {self.candidate and self.candidate.tree, self.frozen_tree if condition == "red" else None}
        return next((each for each in self.waivers if each[1].condition == condition and each[1].tree in trees), None)

    def staged(self, stage: str) -> Staged | None:
        return self.stage_runs.get((self.candidate.tree, stage)) if self.candidate else None

    def ruling(self, condition: str) -> Decision | None:
        """What Triage made of a team's stage or condition that fails on the candidate."""
        return self.rulings.get((self.candidate.tree, condition)) if self.candidate else None

    @property
    def sign_offs(self) -> list[SignedOff | Objected]:
        """The latest word on the candidate of each person who counts."""
        keys = [(self.candidate.tree, person) for person in self.gate.people] if self.candidate else []
        return [self.words[key] for key in keys if key in self.words]

    def failures(self, role: Role, model: Model) -> int:
        """A model's operational failures in this `run`. One that cannot get better uses up its tries."""
        return sum(
            FAILURES_ALLOWED if worker.ending.permanent else 1
            for worker in self.failed
            if isinstance(worker.ending, Failed) and (worker.record.job.role, worker.record.model) == (role, model)
        )

    def available(self, role: Role) -> list[Model]:
        """The models that can still be asked. A critic judges a tree once."""
        heard = {review.model for review in self.verdicts} if role is Role.CRITIC else set()
        pool = self.settings.pool(role)
        return [model for model in pool if self.failures(role, model) < FAILURES_ALLOWED and model.id not in heard]

    def terms(self, candidate: Candidate) -> Terms:
        """What this candidate's squares are held to."""
        repros = (test for item in self.repros.values() for test in item.repro_fails)
        return Terms(
            rules=self.opened.rules,
            kind=self.proof_kind,
            planless=self.planless,
            changed_files=candidate.survey.test_files,
            code_files=candidate.survey.code_files,
            failing_tests=self.plan.plan.failing_tests if self.plan else (),
            changed_tests=self.plan.plan.changed_tests if self.plan else (),
            frozen_tests=tuple(sorted(self.frozen_tests)),
            repro_tests=tuple(test for test in repros if file_of(test) not in candidate.altered_repros),
        )

    def repairer(self, decision: Decision | None = None) -> Job:
        """The job that a repair falls to: the one that Triage chose, or else the plan's last."""
        if decision and decision.job:
            return Job(decision.job)
        return self.plan.jobs[-1] if self.plan and self.plan.jobs else Job.FIX
