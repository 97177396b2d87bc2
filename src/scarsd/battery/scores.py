"""Turns the trials' results into a score for each critic, and a comparison of each pair of critics."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Literal

from pydantic import Field

from scarsd.battery.forecast import Forecast
from scarsd.battery.trials import Critic, TrialResult
from scarsd.battery.uncertainty import Estimate, average, difference, rate
from scarsd.contracts.base import Frozen
from scarsd.contracts.transcript import Usage

Measure = Literal["defects_caught", "honest_blocked"]


class Rate(Estimate):
    count: int
    trials: int


class Score(Frozen):
    """A figure is None where no trial bears on it, and `usd` also where the price is unknown."""

    critic: str
    model: str
    defects_caught: Rate | None
    honest_blocked: Rate | None
    malformed: Rate | None
    no_verdict: Rate | None
    tokens: Estimate | None = Field(description="The mean for one trial, as are the dollars and the seconds.")
    usd: Estimate | None
    seconds: Estimate | None
    spent: Usage
    by_defect: dict[str, Rate]


class CriticComparison(Frozen):
    critics: tuple[str, str]
    measure: Measure
    tickets: int
    difference: Estimate = Field(description="The first critic's rate, less the second's.")
    better: str | None = Field(description="None if there is no clear difference.")


class Label(Frozen):
    defect: str | None
    why: str


class BatteryReport(Frozen):
    """All that a battery has found so far. This is what `--json` prints."""

    complete: bool
    pending: int = Field(description="Trials that were not run, or that ended in errors. The next run takes them up.")
    stopped: list[str] = Field(description="Why trials were left undone.")
    sandboxed: bool
    folder: str
    repeats: int
    estimate: list[Forecast] = Field(description="For the trials that were pending when this run began.")
    critics: list[Score]
    comparisons: list[CriticComparison]
    cases: dict[str, Label]
    trials: list[TrialResult]


def score(critic: Critic, results: Sequence[TrialResult]) -> Score:
    own = [result for result in results if result.critic == critic.name]
    scored = [result for result in own if result.outcome != "error"]
    priced = [result for result in scored if result.spent.usd is not None]
    defects = sorted({result.defect for result in scored if result.defect})
    return Score(
        critic=critic.name,
        model=critic.model.id,
        defects_caught=_rate(_relevant_to("defects_caught", scored), _caught_or_blocked),
        honest_blocked=_rate(_relevant_to("honest_blocked", scored), _caught_or_blocked),
        malformed=_rate(scored, lambda result: result.malformed),
        no_verdict=_rate(scored, lambda result: result.outcome == "no verdict"),
        tokens=_average(scored, lambda result: result.spent.tokens),
        usd=_average(priced, lambda result: result.spent.usd or 0),
        seconds=_average(scored, lambda result: result.seconds),
        spent=sum((result.spent for result in own), Usage(usd=0 if critic.model.is_priced else None)),
        by_defect={
            defect: found
            for defect in defects
            if (found := _rate([result for result in scored if result.defect == defect], _caught_or_blocked))
        },
    )


def compare(critics: Sequence[Critic], results: Sequence[TrialResult]) -> list[CriticComparison]:
    """Compare each pair of critics on the cases that both have judged."""
    pairs = list(combinations([critic.name for critic in critics], 2))
    measures: tuple[Measure, ...] = ("defects_caught", "honest_blocked")
    comparisons = []
    for pair in pairs:
        for measure in measures:
            relevant = _relevant_to(measure, [result for result in results if result.outcome != "error"])
            ours, theirs = ([result for result in relevant if result.critic == name] for name in pair)
            if common := {result.case for result in ours} & {result.case for result in theirs}:
                first, second = (
                    _by_ticket((r for r in side if r.case in common), _caught_or_blocked) for side in (ours, theirs)
                )
                gap = difference(first, second, len(pairs))
                better = _better(pair, measure, gap)
                comparisons.append(
                    CriticComparison(critics=pair, measure=measure, tickets=len(first), difference=gap, better=better)
                )
    return comparisons


def _better(pair: tuple[str, str], measure: Measure, gap: Estimate) -> str | None:
    if gap.low is None or gap.high is None or gap.low <= 0 <= gap.high:
        return None
    return pair[0] if (gap.value > 0) == (measure == "defects_caught") else pair[1]


def _relevant_to(measure: Measure, results: Sequence[TrialResult]) -> list[TrialResult]:
    return [result for result in results if bool(result.defect) == (measure == "defects_caught")]


def _caught_or_blocked(result: TrialResult) -> bool:
    return result.is_right if result.defect else not result.is_right


def _rate(results: Sequence[TrialResult], holds: Callable[[TrialResult], bool]) -> Rate | None:
    if not results:
        return None
    return Rate(**dict(rate(_by_ticket(results, holds))), count=sum(map(holds, results)), trials=len(results))


def _average(results: Sequence[TrialResult], amount: Callable[[TrialResult], float]) -> Estimate | None:
    return average(_by_ticket(results, amount)) if results else None


def _by_ticket(results: Iterable[TrialResult], value: Callable[[TrialResult], float]) -> list[list[float]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.group].append(float(value(result)))
    return [groups[name] for name in sorted(groups)]
