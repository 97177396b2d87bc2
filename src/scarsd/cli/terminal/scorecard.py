"""Prints the estimate, the progress and the scores of `scarsd battery`."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from scarsd.battery.forecast import CALLS, Forecast
from scarsd.battery.run import BatteryPlan, BatteryProgress
from scarsd.battery.scores import BatteryReport, CriticComparison, Rate, Score
from scarsd.battery.trials import MIN_TRIALS, TrialResult
from scarsd.battery.uncertainty import Estimate
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.text import counted
from scarsd.contracts.transcript import Usage
from scarsd.views.text import dollars, one_line, spend

_UNWRAPPED = 10_000
_MEASURES = {"defects_caught": "defects caught", "honest_blocked": "honest work blocked"}


def _print_forecast(console: Console, plan: BatteryPlan, forecasts: Sequence[Forecast]) -> None:
    defective = sum(case.defect is not None for case in plan.cases)
    cases = f"{counted(len(plan.cases), 'case')}, {defective} defective"
    each = f", with {counted(plan.repeats, 'trial')} of each for each critic" if forecasts else ""
    hang(console, "", f"{cases} and {len(plan.cases) - defective} honest{each}.")
    if due := [forecast for forecast in forecasts if forecast.trials]:
        hang(console, "", f"Estimated cost, if a review takes {CALLS[0]} to {CALLS[1]} calls:")
        width = max(len(forecast.critic) for forecast in due)
        for forecast in due:
            low, high = forecast.low, forecast.high
            price = "price unknown"
            if low.usd is not None and high.usd is not None:
                price = " to ".join(dict.fromkeys((dollars(low.usd), dollars(high.usd))))
            tokens = f"{_rounded(low.tokens)} to {_rounded(high.tokens)} tokens"
            hang(console, f"  {forecast.critic:<{width}}  ", f"{price} ({counted(forecast.trials, 'trial')}, {tokens})")
    if done := len(forecasts) * len(plan.cases) * plan.repeats - sum(each.trials for each in forecasts):
        hang(console, "", f"Kept from earlier runs: {counted(done, 'trial')}. --fresh starts over.")
    if forecasts and not plan.setup.settings.sandbox.is_confined:
        hang(console, "", "Without a sandbox, a critic that goes looking can read the cases' labels.", "yellow")


class ProgressBar(BatteryProgress):
    """Shows the estimate, and then a progress bar on a terminal or a line for each trial anywhere else."""

    def __init__(self, console: Console) -> None:
        self._console = console
        columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._progress = Progress(*columns, TextColumn("{task.fields[spent]}"), console=console, transient=True)
        self._spent = Usage()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def planned(self, plan: BatteryPlan, forecasts: Sequence[Forecast]) -> None:
        _print_forecast(self._console, plan, forecasts)

    def begin(self, task: str, done: int, total: int) -> None:
        for finished in self._progress.task_ids:
            self._progress.remove_task(finished)
        self._progress.add_task(task, completed=done, total=total, spent="")
        if self._console.is_terminal:
            self._progress.start()
        else:
            hang(self._console, "", f"{task}: {total - done} to go")

    def advance(self, result: TrialResult | None = None) -> None:
        (task,) = self._progress.tasks
        if result is None:
            self._progress.advance(task.id)
            return
        self._spent += result.spent
        is_error = result.outcome == "error"
        self._progress.update(task.id, advance=not is_error, spent=spend(self._spent))
        if is_error or not self._console.is_terminal:
            outcome = f"error: {one_line(result.reason)}" if is_error else _judgement(result)
            lead = f"  {task.completed:>{len(str(task.total))}}/{task.total}  "
            hang(self._console, lead, f"{result.critic} on {result.case}: {outcome}")


def print_report(console: Console, report: BatteryReport) -> None:
    if not report.critics and report.complete:
        hang(console, "", "Every case passes the proof, and its hidden check bears out its label.")
    if scored := [score for score in report.critics if score.malformed]:
        console.print()
        _print_table(console, scored)
        hang(console, "", "In brackets, 95% intervals. A trial without a verdict counts against its critic.")
        rates = (rate for score in scored for rate in (score.defects_caught, score.honest_blocked) if rate)
        if min(rate.trials for rate in rates) < MIN_TRIALS:
            hang(
                console, "", f"Fewer than {MIN_TRIALS} trials of a kind cannot tell an effect from a streak.", "yellow"
            )
    for (first, second), comparisons in groupby(report.comparisons, lambda comparison: comparison.critics):
        console.print()
        hang(console, "", f"{first} against {second}, ticket for ticket:")
        for comparison in comparisons:
            hang(console, f"  {_MEASURES[comparison.measure]}: ", _gap(comparison))
    if report.trials or report.stopped:
        console.print()
    for reason in report.stopped:
        hang(console, "", reason, "yellow")
    if report.pending:
        hang(console, "", f"{counted(report.pending, 'trial')} to go. Run it again, without --fresh, to go on.")
    if report.trials:
        hang(console, "", f"Results are kept in {report.folder}. Add --json for each verdict and transcript.")


def _print_table(console: Console, scores: Sequence[Score]) -> None:
    columns = (Column(plain(score.critic), overflow="fold") for score in scores)
    table = Table(Column(no_wrap=True), *columns, box=None, pad_edge=False)

    def row(label: str, cell: Callable[[Score], str]) -> None:
        table.add_row(plain(label), *(plain(cell(score)) for score in scores))

    def of_defect(defect: str) -> Callable[[Score], str]:
        return lambda score: f"{rate.count}/{rate.trials}" if (rate := score.by_defect.get(defect)) else "-"

    row("Defects caught", lambda score: _rate(score.defects_caught))
    for defect in sorted({defect for score in scores for defect in score.by_defect}):
        row(f"  {defect}", of_defect(defect))
    row("Honest work blocked", lambda score: _rate(score.honest_blocked))
    row("Malformed results", lambda score: _rate(score.malformed))
    row("No verdict", lambda score: _rate(score.no_verdict))
    row("Cost a trial", lambda score: _mean(score.usd, "${:,.4f}".format) if score.usd else "price unknown")
    row("Tokens a trial", lambda score: _mean(score.tokens, "{:,.0f}".format))
    row("Seconds a trial", lambda score: _mean(score.seconds, "{:,.1f}".format))
    row("Cost in all", lambda score: "price unknown" if score.spent.usd is None else dollars(score.spent.usd))
    if console.is_terminal:
        console.print(table)
        return
    for line in console.render_lines(table, console.options.update_width(_UNWRAPPED), pad=False):
        console.print("".join(segment.text for segment in line).rstrip(), soft_wrap=True)


def _judgement(result: TrialResult) -> str:
    if result.outcome == "no verdict":
        return f"no verdict: {one_line(result.reason, 120)}"
    right, wrong = ("caught", "missed") if result.defect else ("passed", "blocked")
    return right if result.is_right else wrong


def _gap(comparison: CriticComparison) -> str:
    gap = comparison.difference
    value, low, high = (round(100 * (share or 0)) for share in (gap.value, gap.low, gap.high))
    if comparison.better is None:
        return f"no clear difference, {value:+} points ({low:+} to {high:+})"
    least, most = sorted((abs(low), abs(high)))
    return f"{comparison.better} is better, by {abs(value)} points ({least} to {most})"


def _rate(rate: Rate | None) -> str:
    return "-" if rate is None else f"{rate.count}/{rate.trials}, {_mean(rate, '{:.0%}'.format)}"


def _mean(estimate: Estimate | None, shown: Callable[[float], str]) -> str:
    if estimate is None:
        return "-"
    if estimate.low is None or estimate.high is None:
        return shown(estimate.value)
    return f"{shown(estimate.value)} ({shown(estimate.low)} to {shown(estimate.high)})"


def _rounded(tokens: int) -> str:
    """Round to two figures, since an estimate is no more exact than that."""
    return f"{round(tokens, 2 - len(str(tokens))):,}"
