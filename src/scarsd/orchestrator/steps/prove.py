"""Running the squares: as few as decide the matter, and a second time wherever a finding rests on one run."""

from collections.abc import Iterable
from functools import cache

from scarsd.contracts.suite import Report, SuiteRun, file_of
from scarsd.execution.concurrency import beside, in_thread, tasks
from scarsd.gate.proof import Comparison
from scarsd.gate.square import Square, SquareName
from scarsd.ledger.entries import BaselineRan, Candidate, Proved
from scarsd.ledger.next_step import Prove
from scarsd.orchestrator.steps.context import StepContext
from scarsd.workspace.diff.split import square_commits
from scarsd.workspace.runs.baseline import require_usable
from scarsd.workspace.runs.suite import load_report

Selection = tuple[str, ...] | None


async def measure(context: StepContext) -> None:
    run = await context.run_suite(context.base)
    await in_thread(require_usable, context.repo, run, context.state.environment)
    context.decide(BaselineRan(run=run))


async def prove(context: StepContext, step: Prove) -> None:
    commits = await in_thread(
        square_commits, context.repo, context.base, step.candidate.commit, context.state.settings.tests
    )
    squares = _Squares(context, step.candidate, commits)
    await squares.fill(step)
    runs = {name: tuple(run for run, _ in pairs) for name, pairs in squares.runs.items()}
    context.decide(Proved(tree=step.candidate.tree, runs=runs, proof=squares.compare().proof()))


class _Squares:
    def __init__(self, context: StepContext, candidate: Candidate, commits: dict[SquareName, str]) -> None:
        self.runs: dict[SquareName, list[tuple[SuiteRun, Report | None]]] = {}
        self._turn = context
        self._commits = commits
        self._candidate = candidate
        self._requirements = context.state.requirements(candidate)
        self._squares: dict[SquareName, Square] = {}
        self._files = cache(lambda commit: frozenset(context.repo.files(commit)))

    def compare(self) -> Comparison:
        return Comparison(dict(self._squares), self._requirements)

    async def fill(self, step: Prove) -> None:
        """A try at a fix nearly always needs its new tests run, so that starts while the old squares are read."""
        own_tests = (self._candidate.diff.runnable or ()) if step.reach == "first fault" else ()
        async with beside(lambda: self._run_early("green", self._select("green", own_tests), attempt=1)):
            await self._fill(step)

    async def _fill(self, step: Prove) -> None:
        await self._run("baseline", None)
        if self._squares["baseline"].whole is None:
            require_usable(self._turn.repo, self.runs["baseline"][-1][0], self._turn.state.environment)
        if self._requirements.kind == "red_green":
            is_red = await self._red(whole=self._requirements.is_check)
            if step.reach == "red" or (step.reach == "first fault" and not is_red):
                return
        if step.reach == "first fault" and (concerned := self._select("green", self._concerned())):
            await self._run("green", concerned)
            found = await self._confirmed()
            if found.green.problem or ((found.unfixed or found.regressions) and not found.green.whole):
                return
        async with tasks() as nursery:
            for name in ("green", "replay"):
                nursery.start_soon(self._run_whole_once, name)
        found = await self._confirmed()
        if found.order_dependent and found.baseline.whole_runs < 2:
            await self._run("baseline", None)

    async def _red(self, *, whole: bool) -> bool:
        runnable = self._candidate.diff.runnable
        files = [*(runnable or ()), *self._requirements.failing_tests]
        selection = None if whole or runnable is None else self._select("red", files)
        # New tests nearly always fail, and then need a second run.
        async with beside(lambda: self._run_early("red", selection, attempt=2)):
            await self._run("red", selection)
            found = await self._confirmed()
        if not self._is_red(found):
            # A changed file can make a test fail in another, so the whole suite is asked before the tests are blamed.
            await self._run_whole_once("red")
        return self._is_red(await self._confirmed())

    async def _run_early(self, name: SquareName, files: Selection, attempt: int) -> None:
        """Put a run of some files in the cache, ahead of the step that asks for it."""
        if files:
            await self._turn.run_suite(self._commits[name], files, attempt)

    @staticmethod
    def _is_red(found: Comparison) -> bool:
        return bool(found.proof().newly_failing or found.red.problem)

    def _concerned(self) -> list[str]:
        """The tests that this fix is about, and those that earlier tries broke."""
        proofs = [link.entry.body.proof for link in self._turn.journal.links if isinstance(link.entry.body, Proved)]
        broken_before = [test for proof in proofs for test in proof.regressions]
        wanted = [*(self._candidate.diff.runnable or ()), *self.compare().proof().newly_failing, *broken_before]
        return [test for test in wanted if file_of(test) in self._files(self._commits["green"])]

    async def _confirmed(self) -> Comparison:
        """Run a second time whatever a finding would rest on. One second run can raise doubts about another square."""
        for _ in self._commits:
            doubts = self.compare().unconfirmed()
            if not doubts:
                break
            async with tasks() as nursery:
                for name, tests in doubts.items():
                    nursery.start_soon(self._run, name, self._select(name, tests))
        return self.compare()

    def _select(self, name: SquareName, tests: Iterable[str]) -> Selection:
        """The files that hold these tests, or None where only the whole suite will do."""
        files = {file_of(test) for test in tests}
        if self._turn.state.settings.tests.select and files and files <= self._files(self._commits[name]):
            return tuple(sorted(files))
        return None

    async def _run_whole_once(self, name: SquareName) -> None:
        square = self._squares.get(name)
        if square is None or not (square.whole or square.problem):
            await self._run(name, None)

    async def _run(self, name: SquareName, files: Selection) -> None:
        """A run that gives no report is tried once more, whole, in case the selection was the cause."""
        runs = self.runs.setdefault(name, [])
        for selection in (files, None):
            attempt = 1 + sum(run.files == selection for run, _ in runs)
            run = await self._turn.run_suite(self._commits[name], selection, attempt)
            report = await in_thread(load_report, self._turn.repo.state.blobs, run.report) if run.report else None
            runs.append((run, report))
            if report is not None:
                break
        self._squares[name] = Square(runs, self._turn.state.settings.tests.quarantine)
