"""A ticket's whole state, and the questions that take more than one of its parts to answer."""

from dataclasses import dataclass, field

from scarsd.contracts.base import digest
from scarsd.contracts.mutants import Mutant
from scarsd.contracts.results import Decision
from scarsd.contracts.settings import Environment, Model, Role, Service, Settings
from scarsd.contracts.suite import file_of
from scarsd.contracts.team import TeamGate
from scarsd.contracts.ticket import ProofKind, Ticket
from scarsd.contracts.versions import FIRST_RULES
from scarsd.gate.proof import ProofRequirements
from scarsd.ledger.entries import Candidate, Closed, Opened, RecordedVerdict
from scarsd.ledger.entries.statements import Objected, SignedOff
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.delivery import DeliveryState
from scarsd.ledger.state.history import History
from scarsd.ledger.state.planning import PlanningState
from scarsd.ledger.state.repairs import RepairState
from scarsd.ledger.state.run import FAILURES_ALLOWED, RunState
from scarsd.ledger.state.services import ServiceState


@dataclass
class TicketState:
    """Only `fold` changes this. Everything else reads it."""

    opened: Opened  # Its base is the present one, which a rebase moves.
    opened_at: float
    now: float

    run: RunState
    history: History = field(default_factory=History)
    services: ServiceState = field(default_factory=ServiceState)
    # `run --fresh` replaces these four.
    planning: PlanningState = field(default_factory=PlanningState)
    repairs: RepairState = field(default_factory=RepairState)
    change: ChangeState = field(default_factory=ChangeState)
    delivery: DeliveryState = field(default_factory=DeliveryState)

    @property
    def ticket(self) -> Ticket:
        return self.opened.ticket

    @property
    def settings(self) -> Settings:
        return self.run.config.settings

    @property
    def environment(self) -> Environment:
        return self.run.config.environment

    @property
    def gate(self) -> TeamGate:
        return self.opened.gate

    @property
    def rank(self) -> tuple[int, float]:
        """The ticket's place in the daemon's queue: by priority, then by age. Lower goes first."""
        return self.ticket.priority, self.opened_at

    @property
    def is_check(self) -> bool:
        """Whether `scarsd check` opened this, to prove someone else's change without a plan."""
        return self.opened.checked_candidate is not None

    @property
    def is_repairable(self) -> bool:
        """Whether scarsd may send the change back to its workers. It never edits a change that it only checks."""
        return not self.is_check

    @property
    def is_for_daemon(self) -> bool:
        """Whether `scarsd serve` may take this up. A check runs only in the command that asked for it."""
        return not self.is_check

    @property
    def is_publishing(self) -> bool:
        """Whether it has a pull request that is open or still to be opened."""
        return self.services.current is not None and not isinstance(self.delivery.end, Closed)

    def is_from(self, tracker: Service) -> bool:
        """Whether the ticket was opened from this tracker. The same key in another project is another ticket."""
        return self.ticket.key is not None and self.opened.config.settings.tracker.place == tracker.place

    @property
    def proof_kind(self) -> ProofKind:
        plan = self.planning.plan or self.planning.offer
        return plan.proof if plan else self.ticket.proof or "red_green"

    @property
    def tries_mutants(self) -> bool:
        return self.opened.rules > FIRST_RULES and self.settings.mutants.limit > 0

    @property
    def requires_pins(self) -> bool:
        """Whether the built-in `pinned` applies. Where it does not, a team's own condition may have that name."""
        return self.tries_mutants and self.settings.mutants.require

    @property
    def survivors_to_catch(self) -> list[Mutant]:
        """The surviving mutants that hold the candidate."""
        mutated = self.change.mutated
        return mutated.survivors if mutated and self.requires_pins and not self.change.waiver("pinned") else []

    @property
    def against(self) -> str:
        """A digest of what a critic judges against: the ticket, the rubric, and any accepted feedback or new base."""
        return digest(" ".join([digest(self.ticket.text), self.opened.rubric, *self.delivery.amendments]))

    @property
    def tolerated(self) -> int:
        """How many critics may fail a tree that still passes review."""
        return self.settings.review.critics - self.settings.review.needed

    @property
    def verdicts(self) -> list[RecordedVerdict]:
        """This ticket's verdicts on the candidate that still count, in the order in which they came."""
        subject = (self.ticket.id, self.change.tree, self.against)
        return [review for review in self.history.reviews if (review.ticket, review.tree, review.against) == subject]

    def rejections(self, tree: str) -> list[RecordedVerdict]:
        """The failing verdicts on a tree, if there were ever too many to pass. No later setting undoes that."""
        fails = [review for review in self.history.reviews if review.tree == tree and review.verdict.verdict == "fail"]
        return fails if any(len(fails) > min(review.tolerated, self.tolerated) for review in fails) else []

    def ruling(self, condition: str) -> Decision | None:
        """What Triage made of a team's stage or condition that fails on the candidate."""
        return self.repairs.rulings.get((self.change.tree, condition)) if self.change.tree else None

    @property
    def sign_offs(self) -> list[SignedOff | Objected]:
        """The latest sign-off or objection on the candidate from each person whom the gate names."""
        keys = [(self.change.tree, person) for person in self.gate.people] if self.change.tree else []
        return [self.history.sign_offs[key] for key in keys if key in self.history.sign_offs]

    def available(self, role: Role) -> list[Model]:
        """The models that can still be asked. A critic judges a tree only once."""
        done = {review.model for review in self.verdicts} if role is Role.CRITIC else set()
        models = [model for model in self.settings.pool(role) if model.id not in done]
        return [model for model in models if self.run.failures(role, model) < FAILURES_ALLOWED]

    def requirements(self, candidate: Candidate) -> ProofRequirements:
        """What the test runs of a candidate must show."""
        plan = self.planning.plan
        repros = (test for item in self.repairs.repros.values() for test in item.repro_fails)
        return ProofRequirements(
            rules=self.opened.rules,
            kind=self.proof_kind,
            is_check=self.is_check,
            changed_files=candidate.diff.test_files,
            code_files=candidate.diff.code_files,
            separated_files=candidate.diff.separated_files,
            failing_tests=plan.plan.failing_tests if plan else (),
            changed_tests=plan.plan.changed_tests if plan else (),
            frozen_tests=tuple(sorted(self.change.frozen_tests)),
            repro_tests=tuple(test for test in repros if file_of(test) not in candidate.altered_repros),
        )
