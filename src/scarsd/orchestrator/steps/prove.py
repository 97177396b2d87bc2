"""Runs the tests that a proof needs: as few as decide the matter, and twice wherever a finding rests on one run.

A square is one pairing of code and tests: baseline (old, old), red (old, new), green (new, new) and replay (new, old).
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from scarsd.contracts.suite import Report, SuiteRun, file_of
from scarsd.execution.concurrency import in_thread, tasks
from scarsd.gate.proof import Comparison
from scarsd.gate.square import Square, SquareName
from scarsd.ledger.entries import BaselineRan, Proved
from scarsd.ledger.next_step import Prove
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.rejections import inherit_rejections
from scarsd.workspace.diff.split import square_commits
from scarsd.workspace.runs.baseline import require_a_pass, require_usable
from scarsd.workspace.runs.suite import load_report
from scarsd.workspace.runs.unreported import with_unreported

Selection = tuple[str, ...] | None  # The test files to run, or None for the whole suite.


async def run_baseline(context: StepContext) -> None:
    run = await context.run_suite("baseline", context.base)
    await in_thread(require_usable, context.repo, run, context.state.environment)
    if not context.state.is_check:
        await in_thread(require_a_pass, context.repo, run, context.state.environment)
    context.decide(BaselineRan(run=run))


async def prove(context: StepContext, step: Prove) -> None:
    # A check may end without a review or a delivery, and must still show that a critic rejected its tree.
    if context.state.is_check and inherit_rejections(context):
        return
    tests, rules = context.state.settings.tests, context.state.opened.rules
    commits = await in_thread(square_commits, context.repo, context.base, step.candidate.commit, tests, rules)
    prover = _Prover(context, step, commits)
    await (prover.run_for_check() if context.state.is_check else prover.run_for_ticket())
    if context.state.is_check and (baseline := (found := prover.comparison()).baseline.whole):
        await in_thread(require_a_pass, context.repo, baseline.run, context.state.environment, found.green.seen)
    changed, green = (*step.candidate.diff.test_files, *step.candidate.diff.code_files), prover.runs.get("green", [])
    green[:] = [(await in_thread(with_unreported, context.repo, run, report, changed), report) for run, report in green]
    runs = {name: tuple(run for run, _ in prover.runs[name]) for name in commits if name in prover.runs}
    proved = Proved(tree=step.candidate.tree, runs=runs, proof=prover.comparison().proof())
    if context.state.change.baseline:
        context.decide(proved)
    else:
        context.decide(BaselineRan(run=next(run for run in runs["baseline"] if run.report)), proved)


class _Prover:
    def __init__(self, context: StepContext, step: Prove, commits: dict[SquareName, str]) -> None:
        self.runs: dict[SquareName, list[tuple[SuiteRun, Report | None]]] = {}
        self._context, self._step, self._commits = context, step, commits
        self._requirements = context.state.requirements(step.candidate)
        self._squares: dict[SquareName, Square] = {}
        self._attempts: Counter[tuple[SquareName, Selection]] = Counter()
        self._files = cache(lambda name: frozenset(context.repo.files(commits[name])))
        self.comparison = cache(lambda: Comparison(self._in_order(), self._requirements))
        """What the runs so far show. Each new run clears it."""

    async def run_for_check(self) -> None:
        """Start all four squares together. A check repairs nothing, so it needs each whatever the others show."""
        needs_red = self._requirements.kind == "red_green"
        async with tasks() as nursery:
            if needs_red:
                nursery.start_soon(self._try, "red", self._changed_test_files())
            nursery.start_soon(self._try, "green", None)
            nursery.start_soon(self._try, "replay", None)
            if (await self._try("baseline", None)).exit_code is not None:
                await self._require_baseline()
        if self._squares["baseline"].whole is None:
            # It may have run out of time only because it shared the machine, so its second try is made alone.
            await self._try_again("baseline")
            await self._require_baseline()
        async with tasks() as nursery:
            for name in self.runs:
                nursery.start_soon(self._try_again, name)
        if not self._context.state.change.baseline:
            await self._replace_disturbed_baseline()
        found = await self._confirm()
        # A changed file can make a test fail in another, as a base class does. That test may be the missing witness.
        if needs_red and (found.unplanned or not (found.witnesses or found.unfixed)):
            await self._run_whole_once("red")
            await self._confirm()
        await self._settle_order_dependence()

    async def run_for_ticket(self) -> None:
        """Run the squares in turn, and stop at the first that calls for a repair."""
        # A fix nearly always gets as far as green, so that run starts while the squares of the old code are read.
        likely = self._concerned_files() if self._step.reach == "first fault" else None
        async with self._context.running_ahead("green", self._commits["green"], likely, when=likely):
            await self._run("baseline", None)
            if self._squares["baseline"].whole is None:
                await self._require_baseline()
            if self._requirements.kind == "red_green":
                is_red = await self._run_red()
                if self._step.reach == "red" or (self._step.reach == "first fault" and not is_red):
                    return
            if self._step.reach == "first fault" and await self._fails_concerned_tests():
                return
            await self._run_whole_suite_on_new_code()

    def _in_order(self) -> dict[SquareName, Square]:
        return {name: self._squares[name] for name in self._commits if name in self._squares}

    async def _require_baseline(self) -> None:
        run, _ = self.runs["baseline"][-1]
        await in_thread(require_usable, self._context.repo, run, self._context.state.environment)

    async def _replace_disturbed_baseline(self) -> None:
        """Run the baseline alone if something failed in it only on a busy machine. That would excuse a real failure."""
        found = self.comparison()
        excused = found.baseline.having("failed", "broken") - (found.green.passed & found.replay.passed)
        if not excused:
            return
        await self._run("baseline", self._select("baseline", excused))
        if excused & self._squares["baseline"].flaky:
            self.runs["baseline"].clear()
            await self._run("baseline", None)
            await self._require_baseline()

    async def _run_red(self) -> bool:
        """Run the new tests on the old code, and return whether any of them fails."""
        files = self._changed_test_files()
        # New tests nearly always fail, and then need a second run.
        async with self._context.running_ahead("red", self._commits["red"], files, attempt=2, when=files):
            await self._run("red", files)
            if _is_red(await self._confirm()):
                return True
        # A changed file can make a test fail in another, so the whole suite is run before the tests are blamed.
        await self._run_whole_once("red")
        return _is_red(await self._confirm())

    async def _fails_concerned_tests(self) -> bool:
        """Run only the tests that the fix concerns, so that a bad fix is sent back without a run of the whole suite."""
        if not (files := self._concerned_files(self.comparison().proof().newly_failing)):
            return False
        await self._run("green", files)
        found = await self._confirm()
        return bool(found.green.problem or ((found.unfixed or found.regressions) and not found.green.whole))

    async def _run_whole_suite_on_new_code(self) -> None:
        async with tasks() as nursery:
            for name in ("green", "replay"):
                nursery.start_soon(self._run_whole_once, name)
        await self._confirm()
        await self._settle_order_dependence()

    async def _settle_order_dependence(self) -> None:
        found = self.comparison()
        if found.order_dependent and found.baseline.whole_runs < 2:
            await self._run("baseline", None)

    def _changed_test_files(self) -> Selection:
        """Select what red needs: the changed test files, and those that the plan says fail already."""
        runnable = self._step.candidate.diff.runnable
        return None if runnable is None else self._select("red", [*runnable, *self._requirements.failing_tests])

    def _concerned_files(self, newly_failing: Iterable[str] = ()) -> Selection:
        """Select the tests that this fix is about, and those that earlier tries broke."""
        bodies = (link.entry.body for link in self._context.journal.links)
        broken_before = [test for body in bodies if isinstance(body, Proved) for test in body.proof.regressions]
        changed, planned = self._step.candidate.diff.runnable or (), self._requirements.failing_tests
        tests = [*changed, *planned, *newly_failing, *broken_before]
        return self._select("green", (test for test in tests if file_of(test) in self._files("green")))

    def _select(self, name: SquareName, tests: Iterable[str]) -> Selection:
        """Return the files that hold these tests, or None where only the whole suite will do."""
        files = {file_of(test) for test in tests}
        if self._context.state.settings.tests.select and files and files <= self._files(name):
            return tuple(sorted(files))
        return None

    async def _confirm(self) -> Comparison:
        """Run a second time whatever a finding would rest on. One second run can raise doubts about another square."""
        for _ in self._commits:
            if not (doubts := self.comparison().unconfirmed()):
                break
            async with tasks() as nursery:
                for name, tests in doubts.items():
                    nursery.start_soon(self._run, name, self._select(name, tests))
        return self.comparison()

    async def _run_whole_once(self, name: SquareName) -> None:
        square = self._squares.get(name)
        if square is None or not (square.whole or square.problem):
            await self._run(name, None)

    async def _run(self, name: SquareName, files: Selection) -> None:
        await self._try(name, files)
        await self._try_again(name)

    async def _try_again(self, name: SquareName) -> None:
        """If a square's last run gave no report, run it again, and whole, in case the selection was the cause."""
        _, report = self.runs[name][-1]
        if report is None:
            await self._try(name, None)

    async def _try(self, name: SquareName, files: Selection) -> SuiteRun:
        """Add one run to a square."""
        context, runs = self._context, self.runs.setdefault(name, [])
        attempt = 1 + self._attempts[name, files]
        run = await context.run_suite(name, self._commits[name], files, attempt)
        report = await in_thread(load_report, context.repo.state.blobs, run.report) if run.report else None
        runs.append((run, report))
        self._attempts[name, run.files] += 1
        self._squares[name] = Square(runs, context.state.settings.tests.quarantine)
        self.comparison.cache_clear()
        return run


def _is_red(found: Comparison) -> bool:
    return bool(found.proof().newly_failing or found.red.problem)
