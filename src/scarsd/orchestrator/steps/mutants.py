"""Runs wrong versions of a proven change, to see whether its tests would notice.

Each mutant runs alone, because two in one tree can hide each other. Most fall to the witnesses, in a short run.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TypeVar

import trio

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.results import ProposedMutant
from scarsd.contracts.suite import Report, SuiteOrder, SuiteRun, file_of
from scarsd.execution.concurrency import in_thread, tasks
from scarsd.gate.mutants import MutantJudge, MutantOutcome, deadline
from scarsd.ledger.entries import Candidate, Item, MutantTrial, Mutated
from scarsd.orchestrator.steps.context import StepContext
from scarsd.receipts.mutants import mutants_due
from scarsd.workspace.mutants import apply
from scarsd.workspace.mutants.proposed import place_mutant
from scarsd.workspace.runs.suite import load_report
from scarsd.workspace.syntax import language_of
from scarsd.workspace.tripwires import with_tripwires

T = TypeVar("T")
Selection = tuple[str, ...] | None  # The test files to run, or None for the whole suite.
ReadRun = tuple[SuiteRun, Report | None]

_AT_ONCE = 3
# Running the witnesses first pays only where the whole suite takes this much longer.
_WORTH_SELECTING_S = 1
# From here on, saving a whole run is worth more than running all of a line's mutants side by side.
_SLOW_S = 5
_OBSERVED: dict[MutantOutcome, str] = {
    "survived": "scarsd ran its mutant, and the tests still pass. If it is truly wrong, the tests job must add a test.",
    "rejected": "scarsd ran its mutant, and the tests rejected it, so it shows no gap in them.",
    "untried": "Its mutant does not replace text that occurs once in a changed source file, so it shows nothing.",
}


async def try_mutants(context: StepContext, candidate: Candidate) -> None:
    mutants, hunks_only = await in_thread(_choose, context, candidate)
    limit = context.state.settings.mutants.limit
    runner = await in_thread(_Runner, context, candidate)
    trials = await runner.try_all(mutants[:limit]) if mutants else ()
    context.decide(
        Mutated(
            tree=candidate.tree,
            trials=trials,
            over_limit=len(mutants[limit:]),
            hunks_only=hunks_only,
            controls=tuple(run for run, _ in runner.controls),
            probe=runner.probe[0][0] if runner.probe else None,
        )
    )


async def with_mutant_tried(context: StepContext, candidate: Candidate, item: Item) -> Item:
    """Run the mutant that a critic gave with a finding, if it gave one, and add the result for Triage."""
    if item.finding.mutant is None or context.state.change.proved is None:
        return item
    trial = None
    if mutant := await in_thread(_placed, context, candidate, item.finding.mutant):
        trial = await (await in_thread(_Runner, context, candidate)).try_one(mutant)
    observed = _OBSERVED[trial.outcome if trial else "untried"]
    return item.model_copy(update={"mutant_trial": trial, "observed": f"{item.observed}\n{observed}".strip()})


def _placed(context: StepContext, candidate: Candidate, proposed: ProposedMutant) -> Mutant | None:
    """Find a critic's mutant in the candidate. It may edit only a file in which the change has code."""
    if proposed.path not in candidate.diff.code_files:
        return None
    return place_mutant(proposed, context.repo.read(candidate.commit, proposed.path) or b"")


def _choose(context: StepContext, candidate: Candidate) -> tuple[list[Mutant], dict[str, str]]:
    """List the mutants in the order to try them, after any that a critic had accepted on an earlier tree."""
    state = context.state
    found = mutants_due(context.repo, state, candidate)
    proposals = (item.finding.mutant for item, _ in state.repairs.accepted if item.mutant_trial)
    earlier = (_placed(context, candidate, proposal) for proposal in proposals if proposal)
    return list(dict.fromkeys([*filter(None, earlier), *found.mutants])), dict(found.hunks_only)


class _Runner:
    def __init__(self, context: StepContext, candidate: Candidate) -> None:
        assert context.state.change.proved, "mutants are tried only on a proven change"
        self._context, self._candidate, self._proved = context, candidate, context.state.change.proved
        self._settings = context.state.settings
        self._green = [self._read(run) for run in self._proved.runs["green"]]
        self._files = frozenset(context.repo.files(candidate.commit))
        self._runs: dict[Mutant, list[ReadRun]] = defaultdict(list)
        self._at_once = _AT_ONCE if self._settings.sandbox.has_own_network else 1
        self.controls: list[ReadRun] = []
        self.probe: list[ReadRun] = []
        self._judge = self._new_judge()

    async def try_one(self, mutant: Mutant) -> MutantTrial:
        await self._run(None, mutant)
        return self._trial(mutant)

    async def try_all(self, mutants: Sequence[Mutant]) -> tuple[MutantTrial, ...]:
        seconds, started = self._settings.mutants.time_s, trio.current_time()
        end = started + seconds
        first = await self._select(self._proved.proof.witnesses or self._candidate.diff.runnable or ())
        if first and self._seconds(None) > self._seconds(first) + _WORTH_SELECTING_S:
            await self._for_each(mutants, partial(self._run, first), until=started + seconds / 2)
            # Half of the time is kept for the other tests only if there is a mutant to run them on.
            if trio.current_time() < end and not self._unsettled(each for each in mutants if self._runs[each]):
                await self._for_each(self._unsettled(mutants), partial(self._run, first), until=end)
            await self._confirm([each for each in mutants if self._runs[each]], until=end)
        elif not first and self._seconds(None) > _SLOW_S:
            await self._confirm(mutants, until=end)
        else:
            await self._for_each(mutants, partial(self._run, None), until=end)
        # Once a line has a survivor, it does not matter that its other mutants were not run to the end.
        settled = {(each.path, each.line) for each in mutants if self._outcome(each) == "survived"}
        trials = map(self._trial, mutants)
        return tuple(t for t in trials if t.outcome != "untried" or (t.mutant.path, t.mutant.line) not in settled)

    async def _confirm(self, screened: Sequence[Mutant], until: float) -> None:
        """Run the other tests on the mutants that the witnesses let through, until each line has one survivor."""
        lines: dict[tuple[str, int], list[Mutant]] = defaultdict(list)
        for mutant in (unsettled := self._unsettled(screened)):
            lines[mutant.path, mutant.line].append(mutant)
        reaching = await self._reaching_files(unsettled) if len(lines) > 1 else None

        async def find_survivor(mutants: list[Mutant]) -> None:
            for mutant in mutants:
                if reaching:
                    await self._run(reaching, mutant)
                await self._run(None, mutant)
                if self._outcome(mutant) == "survived" or trio.current_time() > until:
                    return

        await self._for_each(list(lines.values()), find_survivor, until)

    async def _for_each(self, items: Sequence[T], work: Callable[[T], Awaitable[None]], until: float) -> None:
        """Work through the items in order, a few at a time. Only the first few may start once the time is up."""
        waiting = iter(items[self._at_once :])

        async def lane(item: T | None) -> None:
            while item is not None:
                await work(item)
                item = next(waiting, None) if trio.current_time() < until else None

        async with tasks() as nursery:
            for item in items[: self._at_once]:
                nursery.start_soon(lane, item)

    async def _reaching_files(self, mutants: Collection[Mutant]) -> Selection:
        """Select the tests that can reach any of these mutants, by seeing which fail when all their places break."""
        if not (self._settings.tests.select and all(language_of(each.path) for each in mutants)):
            return None
        tree = await in_thread(self._tripwired, mutants)
        self.probe = [await self._run_tree(tree, None)]
        self._judge = self._new_judge()
        # The probe took about as long as the tests that a selection would leave out.
        saves_time = self.probe[0][0].seconds > self._seconds(None) / 4
        return await self._select(self._judge.reaching) if saves_time and self._unsettled(mutants) else None

    def _tripwired(self, mutants: Collection[Mutant]) -> str:
        repo, commit = self._context.repo, self._candidate.commit
        broken = {
            path: with_tripwires(path, content, [each for each in mutants if each.path == path])
            for path, content in repo.read_many(commit, sorted({each.path for each in mutants})).items()
        }
        return repo.with_files(commit, broken)

    async def _select(self, tests: Iterable[str]) -> Selection:
        """Return the files of these tests, once they have run by themselves on the change, for comparison."""
        files = tuple(sorted({file_of(test) for test in tests}))
        if not (self._settings.tests.select and files and self._files.issuperset(files)):
            return None
        if self._control(files) is None:
            run = await self._context.run_suite("green", self._candidate.commit, files)
            self.controls.append(await in_thread(self._read, run))
            self._judge = self._new_judge()
        return files if self._control(files) else None

    def _control(self, files: Selection) -> SuiteRun | None:
        return next((run for run, report in (*self._green, *self.controls) if report and run.files == files), None)

    def _seconds(self, files: Selection) -> float:
        control = self._control(files)
        return control.seconds if control else self._settings.tests.timeout_s

    async def _run(self, files: Selection, mutant: Mutant) -> None:
        """Run these tests on a mutant, unless its outcome is known."""
        if self._outcome(mutant) != "untried":
            return
        tree = await in_thread(apply, self._context.repo, self._candidate.commit, [mutant])
        # A mutant that restores the old code is the red square, which has been run.
        red = [self._read(run) for run in self._proved.runs.get("red", ()) if run.tree == tree][:1]
        if self._judge.outcome(red) == "rejected":
            self._runs[mutant] += red
            return
        runs, stops_early = self._runs[mutant], self._judge.can_stop_early
        runs.append(await self._run_tree(tree, files, stops_early=stops_early))
        # The gate must not rest on one flaky test, or on a machine that was busy for a moment.
        if self._context.state.requires_pins and self._outcome(mutant) == "rejected" and not self._is_sure(runs[-1][1]):
            runs.append(await self._run_tree(tree, files, stops_early=stops_early, attempt=2))

    def _is_sure(self, report: Report | None) -> bool:
        """Whether a witness failed or did not load. Each witness has passed twice on the change."""
        witnesses = self._proved.proof.witnesses
        if report is None:
            return False
        return "failed" in map(report.cases.get, witnesses) or any(file_of(w) in report.load_errors for w in witnesses)

    async def _run_tree(self, tree: str, files: Selection, *, stops_early: bool = False, attempt: int = 1) -> ReadRun:
        context, state = self._context, self._context.state
        order = SuiteOrder(
            commit=await in_thread(context.repo.candidate, tree, context.base),
            tree=tree,
            environment=state.environment,
            files=files,
            attempt=attempt,
            timeout_s=attempt * deadline(self._seconds(files)),
            results_only=True,
            stops_early=stops_early,
            rules=state.opened.rules,
            # Mutants are meant to fail, so an earlier failure is reused, unless the gate would rest on it.
            failures_since=state.run.started_at if state.requires_pins else 0,
            ticket=context.journal.ticket,
            square="mutant",
        )
        return await in_thread(self._read, await context.executor.run_suite(order))

    def _read(self, run: SuiteRun) -> ReadRun:
        return run, load_report(self._context.repo.state.blobs, run.report) if run.report else None

    def _new_judge(self) -> MutantJudge:
        return MutantJudge(self._green, self.controls, self.probe, self._settings.tests.quarantine)

    def _outcome(self, mutant: Mutant) -> MutantOutcome:
        return self._judge.outcome(self._runs[mutant])

    def _unsettled(self, mutants: Iterable[Mutant]) -> list[Mutant]:
        return [each for each in mutants if self._outcome(each) == "untried"]

    def _trial(self, mutant: Mutant) -> MutantTrial:
        runs = tuple(run for run, _ in self._runs[mutant])
        return MutantTrial(mutant=mutant, outcome=self._outcome(mutant), runs=runs)
