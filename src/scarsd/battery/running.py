"""One run of the battery: vet the cases, then hear every trial that has no result yet."""

import shutil
import signal
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import Protocol, TypeVar

import trio

from scarsd.battery.bench import Bench, beside, open_bench, result_so_far, suite_slots, tasks
from scarsd.battery.forecast import Forecast, forecast
from scarsd.battery.preparation import Programme
from scarsd.battery.staging import Stage
from scarsd.battery.trials import Result, Trial, schedule
from scarsd.contracts.base import SetupError
from scarsd.storage.locks import try_lock

_ERRORS_IN_A_ROW = 3
_FAULTS_SHOWN = 5

T = TypeVar("T")


class Audience(Protocol):
    def begin(self, task: str, done: int, total: int) -> None: ...

    def advance(self, result: Result | None = None) -> None: ...


class Battery:
    def __init__(self, programme: Programme, *, fresh: bool = False) -> None:
        self.programme = programme
        self.trials = schedule(programme.critics, programme.cases, programme.repeats)
        self.stopped: list[str] = []
        """Why trials were left undone."""
        self._fresh = fresh
        self._stages = _stages(programme)
        self._results: dict[tuple[str, str, int], Result] = {}
        self._errors: Counter[str] = Counter()
        self._dropped: set[str] = set()
        if not fresh:
            self._read_results()

    @property
    def results(self) -> list[Result]:
        return [self._results[key] for key in sorted(self._results)]

    @property
    def pending(self) -> list[Trial]:
        done = {key for key, result in self._results.items() if result.outcome != "error"}
        return [trial for trial in self.trials if trial.key not in done]

    def forecasts(self) -> list[Forecast]:
        conditions = self.programme.conditions
        instructions, budget = "".join(conditions.instructions.values()), conditions.settings.budget
        return [forecast(critic, self.pending, instructions, budget) for critic in self.programme.critics]

    def run(self, jobs: int, audience: Audience) -> None:
        """An interrupt ends the waiting and no critic: the next run collects those that were under way."""
        folder = self.programme.conditions.folder
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        if (lock := try_lock(folder / "lock")) is None:
            raise SetupError(f"Another battery is running in {folder}. Wait for it, or give this one its own --dir.")
        with lock, open_bench(folder / "scarsd.log") as bench:
            trio.run(self._run, bench, jobs, audience)

    async def _run(self, bench: Bench, jobs: int, audience: Audience) -> None:
        async def stop_on(signals: AsyncIterator[int]) -> None:
            await anext(signals)
            self.stopped.append("The run was interrupted. Critics that had begun will finish, and are collected next.")
            scope.cancel()

        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals, trio.CancelScope() as scope:
            async with beside(lambda: stop_on(signals)):
                await self._vet(bench, audience)
                if self._fresh:
                    self._forget()
                # Again, now that no other battery can be adding to them.
                self._read_results()
                if pending := self.pending:
                    audience.begin("Trials", len(self.trials) - len(pending), len(self.trials))
                    await _each(pending, jobs, lambda trial: self._hear(bench, trial, audience))

    async def _vet(self, bench: Bench, audience: Audience) -> None:
        faults: dict[str, list[str]] = {}

        async def vet(stage: Stage) -> None:
            try:
                await bench.vet(stage)
            except SetupError as error:
                faults.setdefault(str(error), []).append(stage.case.name)
            audience.advance()

        if unvetted := [stage for stage in self._stages.values() if not stage.vetted.exists()]:
            audience.begin("Proving the cases", len(self._stages) - len(unvetted), len(self._stages))
            await _each(unvetted, suite_slots(), vet)
        if faults:
            # A fault of the machine is the same in every case, and is told once.
            told = sorted(f"{min(names)}: {fault}" for fault, names in faults.items())
            raise SetupError("\n".join(told[:_FAULTS_SHOWN]))

    async def _hear(self, bench: Bench, trial: Trial, audience: Audience) -> None:
        name = trial.critic.name
        if name in self._dropped or self._is_out_of_funds():
            return
        result = self._results[trial.key] = await bench.hear(self._stages[trial.case.name], trial)
        audience.advance(result)
        self._errors[name] = self._errors[name] + 1 if result.outcome == "error" else 0
        if name not in self._dropped and (result.permanent or self._errors[name] >= _ERRORS_IN_A_ROW):
            self._dropped.add(name)
            self.stopped.append(f"{name} was given no more trials: {result.reason.rstrip('.')}.")

    def _is_out_of_funds(self) -> bool:
        cap = self.programme.max_usd
        if cap is None or sum(result.spent.usd or 0 for result in self._results.values()) < cap:
            return False
        if (reason := f"The trials have cost the ${cap:g} that --max-usd allows.") not in self.stopped:
            self.stopped.append(reason)
        return True

    def _read_results(self) -> None:
        found = ((trial, result_so_far(self._stages[trial.case.name], trial)) for trial in self.trials)
        self._results = {trial.key: result for trial, result in found if result}

    def _forget(self) -> None:
        for trial in self.trials:
            if (series := self._stages[trial.case.name].ledger(trial).parents[1]).exists():
                shutil.rmtree(series)


def _stages(programme: Programme) -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for case in programme.cases:
        stage = Stage(case, programme.conditions)
        if twin := next((other for other in stages.values() if other.repo == stage.repo), None):
            raise SetupError(f"{twin.case.name} and {case.name} are one case under two names. Remove one.")
        stages[case.name] = stage
    return stages


async def _each(items: Sequence[T], at_once: int, act: Callable[[T], Awaitable[None]]) -> None:
    """Act on the items in their order, so many at a time."""

    async def take_from(queue: Iterable[T]) -> None:
        for item in queue:
            await act(item)

    queue = iter(items)
    async with tasks() as nursery:
        for _ in range(min(at_once, len(items))):
            nursery.start_soon(take_from, queue)
