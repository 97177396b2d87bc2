"""The part of a ticket's state that lasts for one `scarsd run`."""

from dataclasses import dataclass, field

from scarsd.contracts.settings import Model, Role
from scarsd.ledger.entries import Failed, RunConfig, Stopped
from scarsd.ledger.state.workers import Worker

FAILURES_ALLOWED = 2


@dataclass
class RunState:
    config: RunConfig
    started_at: float
    number: int = 0
    """Counts the ticket's runs, and goes on counting after `run --fresh`."""
    opening_number: int = 0
    """The number of the run that last started the ticket from scratch."""
    stop: Stopped | None = None
    failed: list[Worker] = field(default_factory=list)

    def resumed(self, config: RunConfig, at: float) -> "RunState":
        """The next run, which goes on with the ticket's work."""
        return RunState(config, at, self.number + 1, self.opening_number)

    def afresh(self, config: RunConfig, at: float) -> "RunState":
        """The next run, which starts the ticket from scratch."""
        return RunState(config, at, self.number + 1, opening_number=self.number + 1)

    def is_outdated(self, worker: Worker) -> bool:
        """Whether the ticket has started from scratch since the worker got its job."""
        return worker.run_number < self.opening_number

    def failures(self, role: Role, model: Model) -> int:
        """How often a model has failed in a role. A failure that no retry can cure uses up all its tries."""
        return sum(
            FAILURES_ALLOWED if worker.ending.permanent else 1
            for worker in self.failed
            if isinstance(worker.ending, Failed) and (worker.record.job.role, worker.record.model) == (role, model)
        )

    def count_failure(self, worker: Worker) -> None:
        """Hold a failure against the worker's model, unless scarsd itself ended the worker."""
        # A stop that nobody recorded is a failure like any other, or the job would be tried for ever.
        was_told_to_stop = worker.outcome == "stopped" and (self.stop is not None or worker.run_number < self.number)
        if not was_told_to_stop and not worker.was_cut_short:
            self.failed.append(worker)
