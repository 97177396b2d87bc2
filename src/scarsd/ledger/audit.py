"""Checks recorded tickets for five properties. A clean result speaks only for the entries that were read."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from scarsd.contracts.results import Job
from scarsd.contracts.settings import Role
from scarsd.contracts.text import counted
from scarsd.ledger.entries import Assigned, Attested, Delivered, Entry, Failed, HandedOff, Passed
from scarsd.ledger.entries.acts import Act
from scarsd.ledger.state.fold import fold, replay
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.history import History
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Worker

GINI_LIMIT = Fraction(1, 2)
# However fairly they are chosen, the first few critics of a pool leave most of it unchosen.
TURNS_NEEDED = 2
# A worker's alarm is set a moment after it starts, and it has a checkout to put away once the alarm has rung.
GRACE_S = 60


class Property(StrEnum):
    LIVENESS = "liveness"
    SAFETY = "safety"
    DEADLOCK_FREEDOM = "deadlock_freedom"
    FAIRNESS = "fairness"
    EVIDENCE_COMPLETENESS = "evidence_completeness"


@dataclass(frozen=True)
class Window:
    since: float = -math.inf
    until: float = math.inf

    def __contains__(self, moment: float) -> bool:
        return self.since <= moment < self.until


@dataclass(frozen=True)
class Violation:
    problem: str
    ticket: str | None = None
    entry: int | None = None


@dataclass
class PropertyResult:
    """How many things a property was tried on, and what was wrong with them."""

    examined: int = 0
    violations: list[Violation] = field(default_factory=list)


@dataclass(frozen=True)
class Pool:
    """How often each critic of one pool was chosen."""

    chosen: dict[str, int]

    @property
    def gini(self) -> Fraction:
        return gini(self.chosen.values())

    @property
    def judged(self) -> bool:
        return sum(self.chosen.values()) >= TURNS_NEEDED * len(self.chosen)


# When the clock of a worker that is open in the ledger began, or None if its transcript shows that it has ended.
Clock = Callable[[Worker], float | None]


class Audit:
    """Takes one ticket's entries at a time, so that a ledger of any size fits in memory."""

    def __init__(self, window: Window, now: float, clock: Clock) -> None:
        self._window, self._now, self._clock = window, now, clock
        self._findings = {name: PropertyResult() for name in Property}
        self._chosen: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        self.tickets = 0

    def add(self, entries: Sequence[Entry]) -> None:
        state = fold(entries)
        self.tickets += any(entry.at in self._window for entry in entries)
        self._liveness(state.history)
        self._safety(entries)
        self._deadlock_freedom(state.history, entries)
        self._count_critics(state.history)
        self._evidence_completeness(state, entries)

    @property
    def pools(self) -> list[Pool]:
        return [Pool({model: chosen[model] for model in pool}) for pool, chosen in sorted(self._chosen.items())]

    @property
    def findings(self) -> dict[Property, PropertyResult]:
        judged = [pool for pool in self.pools if pool.judged]
        unfair = [Violation(_unfairness(pool)) for pool in judged if pool.gini > GINI_LIMIT]
        examined = sum(sum(pool.chosen.values()) for pool in judged)
        return self._findings | {Property.FAIRNESS: PropertyResult(examined, unfair)}

    def _liveness(self, history: History) -> None:
        finding = self._findings[Property.LIVENESS]
        for worker in history.workers.values():
            if worker.started >= self._window.until or (worker.ended or self._now) < self._window.since:
                continue
            finding.examined += 1
            if worker.ending or (began := self._clock(worker)) is None:
                continue
            record = worker.record
            late = min(self._now, self._window.until) - began - record.allowance.seconds
            if late > GRACE_S:
                problem = (
                    f"{record.id} is still open {counted(int(late // 60), 'minute')} past its deadline. "
                    f"`scarsd run {record.ticket}` settles it"
                )
                finding.violations.append(Violation(problem, record.ticket))

    def _safety(self, entries: Sequence[Entry]) -> None:
        finding = self._findings[Property.SAFETY]
        for before, entry in replay(entries):
            if entry.at in self._window:
                finding.examined += entry.body.act is Act.DONE or _is_review(entry)
                finding.violations += [Violation(each, entry.ticket, entry.seq) for each in unsafe(before, entry)]

    def _deadlock_freedom(self, history: History, entries: Sequence[Entry]) -> None:
        """Look for a job that came back to a model. It goes by model, since a retry is a new worker, and by run."""
        finding = self._findings[Property.DEADLOCK_FREEDOM]
        handed_off: dict[tuple[int, Role], list[Worker]] = defaultdict(list)
        for entry in entries:
            if not isinstance(entry.body, HandedOff):
                continue
            old, new = history.workers[entry.body.worker], history.workers[entry.body.successor]
            chain = handed_off[new.run_number, new.record.job.role]
            chain.append(old)
            if entry.at in self._window:
                finding.examined += 1
                if any(worker.record.model == new.record.model for worker in chain):
                    models = " → ".join(worker.record.model.id for worker in (*chain, new))
                    problem = f"a job came back to a model that had handed it off: {models}"
                    finding.violations.append(Violation(problem, entry.ticket, entry.seq))

    def _count_critics(self, history: History) -> None:
        critics = (worker for worker in history.workers.values() if worker.record.job is Job.VERDICT)
        # Trying a model again on the same tree is not a second choice.
        choices = {
            (tuple(sorted({*each.record.pool, each.record.model.id})), each.record.model.id, each.record.tree)
            for each in critics
            if each.started in self._window
        }
        for pool, model, _ in choices:
            self._chosen[pool][model] += 1

    def _evidence_completeness(self, state: TicketState, entries: Sequence[Entry]) -> None:
        if not any(entry.body is state.delivery.end and entry.at in self._window for entry in entries):
            return
        finding = self._findings[Property.EVIDENCE_COMPLETENESS]
        attested = Counter(entry.body.worker for entry in entries if isinstance(entry.body, Attested))
        for name, worker in state.history.workers.items():
            if worker.commitment == "fulfilled":
                finding.examined += 1
                if attested[name] != 1:
                    problem = f"{name} was fulfilled, and has {counted(attested[name], 'attestation')}"
                    finding.violations.append(Violation(problem, state.ticket.id))


def unsafe(before: TicketState, entry: Entry) -> Iterator[str]:
    """What this entry does that must never be done."""
    if entry.body.act is Act.DONE and entry.actor.startswith("worker "):
        yield f"{entry.actor} declared work done, which no worker may"
    match body := entry.body:
        case Delivered() | Passed():
            if before.change.tree != body.tree:
                yield "its tree is not the candidate's"
            if not (gate_status := GateStatus(before)).complete:
                yield f"the gate did not hold: {', '.join(gate_status.open)}"
        case Failed(outcome="stopped") if before.history.workers[body.worker].record.job is Job.VERDICT:
            yield f"the critic {body.worker} was stopped"
        case Assigned(record=record) if record.job is Job.VERDICT and before.settings.review.independence != "process":
            if record.model.id in _authors(before):
                yield f"{record.model.id} was made the critic of its own work"


def gini(counts: Collection[int]) -> Fraction:
    """0 if all are equal, and (n - 1) / n if one of n has everything."""
    total = sum(counts)
    spread = sum((2 * rank - len(counts) - 1) * count for rank, count in enumerate(sorted(counts), 1))
    return Fraction(spread, len(counts) * total) if total else Fraction(0)


def _authors(state: TicketState) -> Iterable[str]:
    """The models that have written for the ticket since it last started over."""
    current = (worker.record for worker in state.history.workers.values() if not state.run.is_outdated(worker))
    return (record.model.id for record in current if record.job.role is Role.TDD)


def _is_review(entry: Entry) -> bool:
    return isinstance(entry.body, Assigned) and entry.body.record.job is Job.VERDICT


def _unfairness(pool: Pool) -> str:
    counts = ", ".join(f"{model} {count:,}" for model, count in pool.chosen.items())
    return f"the Gini coefficient is {float(pool.gini):.2f}, over {float(GINI_LIMIT)}. Times chosen: {counts}"
