"""The repository, executor and ticket state that one step works with."""

from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.execution.concurrency import beside, in_thread
from scarsd.execution.executor import Executor
from scarsd.gate.square import SquareName
from scarsd.ledger.entries import Body
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class StepContext:
    """A ticket as it stood when the switch chose the step."""

    repo: Repository
    executor: Executor
    journal: Journal
    state: TicketState
    head: str

    @classmethod
    def now(cls, repo: Repository, executor: Executor, journal: Journal) -> "StepContext":
        return cls(repo, executor, journal, journal.state, journal.head)

    @property
    def base(self) -> str:
        return self.state.opened.base

    def decide(self, *bodies: Body) -> None:
        """Append the step's decision, or raise HeadMoved if anything was appended since the step was chosen."""
        self.journal.decide(*bodies, seen=self.head)

    def running_ahead(
        self, square: SquareName, commit: str, files: tuple[str, ...] | None = None, attempt: int = 1, *, when: object
    ) -> AbstractAsyncContextManager[None]:
        """Run the suite during the block, if `when` holds, so that its result is cached by the time it is needed."""

        async def run() -> None:
            if when:
                with suppress(SetupError):  # The step that needs the result meets the same error, and reports it.
                    await self.run_suite(square, commit, files, attempt)

        return beside(run)

    async def run_suite(
        self, square: SquareName, commit: str, files: tuple[str, ...] | None = None, attempt: int = 1
    ) -> SuiteRun:
        tree = await in_thread(self.repo.tree_of, commit)
        order = SuiteOrder(
            commit=commit,
            tree=tree,
            environment=self.state.environment,
            files=files,
            attempt=attempt,
            rules=self.state.opened.rules,
            failures_since=self.state.run.started_at,
            ticket=self.journal.ticket,
            square=square,
        )
        return await self.executor.run_suite(order)
