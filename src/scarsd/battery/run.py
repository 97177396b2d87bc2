"""One run of the battery: vet the cases, then run every trial that has no result yet."""

import shutil
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import trio

from scarsd.battery.case_files import BatteryCase
from scarsd.battery.case_repository import CaseRepository, TrialSetup
from scarsd.battery.forecast import Forecast, forecast
from scarsd.battery.scores import BatteryReport, Label, compare, score
from scarsd.battery.trial_runner import TrialRunner, open_trial_runner, stored_result
from scarsd.battery.trials import Critic, Trial, TrialResult, schedule
from scarsd.contracts.base import SetupError
from scarsd.execution.concurrency import beside, tasks
from scarsd.execution.local import suite_slots
from scarsd.storage.locks import try_lock

_ERRORS_IN_A_ROW = 3
_FAULTS_SHOWN = 5

T = TypeVar("T")


@dataclass(frozen=True)
class BatteryPlan:
    critics: Sequence[Critic]
    cases: Sequence[BatteryCase]
    repeats: int
    setup: TrialSetup
    max_usd: float | None


class BatteryProgress:
    """Is messages how a run is going. This one ignores it, and a front end overrides what it shows."""

    def planned(self, plan: BatteryPlan, forecasts: Sequence[Forecast]) -> None: ...

    def begin(self, task: str, done: int, total: int) -> None: ...

    def advance(self, result: TrialResult | None = None) -> None: ...


class Battery:
    def __init__(self, plan: BatteryPlan, progress: BatteryProgress, *, fresh: bool = False) -> None:
        self._plan = plan
        self._progress = progress
        self._trials = schedule(plan.critics, plan.cases, plan.repeats)
        self._stopped: list[str] = []
        self._fresh = fresh
        self._case_repos = _case_repos(plan)
        self._results: dict[tuple[str, str, int], TrialResult] = {}
        self._errors: Counter[str] = Counter()
        self._dropped: set[str] = set()
        if not fresh:
            self._read_results()
        instructions, budget = "".join(plan.setup.instructions.values()), plan.setup.settings.budget
        self._forecasts = [forecast(critic, self.pending, instructions, budget) for critic in plan.critics]
        progress.planned(plan, self._forecasts)

    @property
    def pending(self) -> list[Trial]:
        done = {key for key, result in self._results.items() if result.outcome != "error"}
        return [trial for trial in self._trials if trial.key not in done]

    def report(self) -> BatteryReport:
        plan, results = self._plan, [self._results[key] for key in sorted(self._results)]
        return BatteryReport(
            complete=not self.pending and not self._stopped,
            pending=len(self.pending),
            stopped=self._stopped,
            sandboxed=plan.setup.settings.sandbox.is_confined,
            folder=str(plan.setup.folder),
            repeats=plan.repeats,
            estimate=self._forecasts,
            critics=[score(critic, results) for critic in plan.critics],
            comparisons=compare(plan.critics, results),
            cases={case.name: Label(defect=case.defect, why=case.why) for case in plan.cases},
            trials=results,
        )

    async def run(self, user_folder: Path, jobs: int, stop_requested: Callable[[], Awaitable[object]]) -> None:
        """Run the pending trials. A stop ends the waiting but kills no critic, and the next run collects those."""

        async def stop_when_asked() -> None:
            await stop_requested()
            self._stopped.append("The run was interrupted. Critics that had begun will finish, and are collected next.")
            scope.cancel()

        folder = self._plan.setup.folder
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if (lock := try_lock(folder / "lock")) is None:
            raise SetupError(f"Another battery is running in {folder}. Wait for it, or give this one its own --dir.")
        with lock, open_trial_runner(folder / "scarsd.log", user_folder) as runner, trio.CancelScope() as scope:
            async with beside(stop_when_asked):
                await self._vet(runner)
                if self._fresh:
                    self._delete_results()
                # Read them again, now that no other battery can be adding to them.
                self._read_results()
                if pending := self.pending:
                    self._progress.begin("Trials", len(self._trials) - len(pending), len(self._trials))
                    await _each(pending, jobs, lambda trial: self._run_trial(runner, trial))

    async def _vet(self, runner: TrialRunner) -> None:
        faults: dict[str, list[str]] = {}

        async def vet(case_repo: CaseRepository) -> None:
            try:
                await runner.vet(case_repo)
            except SetupError as error:
                faults.setdefault(str(error), []).append(case_repo.case.name)
            self._progress.advance()

        if unvetted := [case_repo for case_repo in self._case_repos.values() if not case_repo.vetted.exists()]:
            self._progress.begin("Proving the cases", len(self._case_repos) - len(unvetted), len(self._case_repos))
            await _each(unvetted, suite_slots(), vet)
        if faults:
            # A fault of the machine is the same in every case, so it is reported once.
            messages = sorted(f"{min(names)}: {fault}" for fault, names in faults.items())
            raise SetupError("\n".join(messages[:_FAULTS_SHOWN]))

    async def _run_trial(self, runner: TrialRunner, trial: Trial) -> None:
        name = trial.critic.name
        if name in self._dropped or self._is_cap_spent():
            return
        result = self._results[trial.key] = await runner.run_trial(self._case_repos[trial.case.name], trial)
        self._progress.advance(result)
        self._errors[name] = self._errors[name] + 1 if result.outcome == "error" else 0
        if name not in self._dropped and (result.permanent or self._errors[name] >= _ERRORS_IN_A_ROW):
            self._dropped.add(name)
            self._stopped.append(f"{name} was given no more trials: {result.reason.rstrip('.')}.")

    def _is_cap_spent(self) -> bool:
        cap = self._plan.max_usd
        if cap is None or sum(result.spent.usd or 0 for result in self._results.values()) < cap:
            return False
        if (reason := f"The trials have cost the ${cap:g} that --max-usd allows.") not in self._stopped:
            self._stopped.append(reason)
        return True

    def _read_results(self) -> None:
        found = ((trial, stored_result(self._case_repos[trial.case.name], trial)) for trial in self._trials)
        self._results = {trial.key: result for trial, result in found if result}

    def _delete_results(self) -> None:
        for trial in self._trials:
            if (series := self._case_repos[trial.case.name].ledger(trial).parents[1]).exists():
                shutil.rmtree(series)


def _case_repos(plan: BatteryPlan) -> dict[str, CaseRepository]:
    by_root: dict[Path, CaseRepository] = {}
    for case in plan.cases:
        case_repo = CaseRepository(case, plan.setup)
        if (twin := by_root.setdefault(case_repo.repo.root, case_repo)) is not case_repo:
            raise SetupError(f"{twin.case.name} and {case.name} are one case under two names. Remove one.")
    return {each.case.name: each for each in by_root.values()}


async def _each(items: Sequence[T], at_once: int, act: Callable[[T], Awaitable[None]]) -> None:
    """Act on the items in their order, with at most `at_once` in progress."""

    async def take_from_queue() -> None:
        for item in queue:
            await act(item)

    queue = iter(items)
    async with tasks() as nursery:
        for _ in range(min(at_once, len(items))):
            nursery.start_soon(take_from_queue)
