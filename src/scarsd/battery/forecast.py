"""Estimates what trials will cost, before any is run."""

import difflib
from collections.abc import Sequence

from scarsd.battery.case_files import BatteryCase
from scarsd.battery.trials import Critic, Trial
from scarsd.contracts.base import Frozen
from scarsd.contracts.settings import Budget
from scarsd.contracts.transcript import Usage

# Assumptions, not measurements: how long a review takes is up to the model.
CALLS = (3, 12)
_REPLY_TOKENS = 400
_TOOL_OUTPUT_TOKENS = 400
# The tools' schemas, and the parts of a brief that every case has.
_FIXED_TOKENS = 1_000
_CHARACTERS_A_TOKEN = 4


class Forecast(Frozen):
    critic: str
    trials: int
    low: Usage
    high: Usage


def forecast(critic: Critic, trials: Sequence[Trial], instructions: str, budget: Budget) -> Forecast:
    """Estimate the critic's share of these trials, with no discount for a prompt cache."""
    own = [trial.case for trial in trials if trial.critic.name == critic.name]
    brief_sizes = [_FIXED_TOKENS + (len(instructions) + _length(case)) // _CHARACTERS_A_TOKEN for case in own]
    low, high = (_usage(critic, brief_sizes, min(calls, budget.worker_steps)) for calls in CALLS)
    return Forecast(critic=critic.name, trials=len(own), low=low, high=high)


def _usage(critic: Critic, brief_sizes: Sequence[int], calls: int) -> Usage:
    # Each call sends again all that came before it.
    history = sum(range(calls)) * (_REPLY_TOKENS + _TOOL_OUTPUT_TOKENS)
    read, written = sum(calls * size + history for size in brief_sizes), len(brief_sizes) * calls * _REPLY_TOKENS
    model = critic.model
    if model.input_price is None or model.output_price is None:
        return Usage(tokens=read + written, usd=None)
    return Usage(tokens=read + written, usd=(read * model.input_price + written * model.output_price) / 1_000_000)


def _length(case: BatteryCase) -> int:
    paths = case.before.keys() | case.after.keys()
    sides = ([files.get(path, "").splitlines(keepends=True) for files in (case.before, case.after)] for path in paths)
    return len(case.ticket) + sum(len(line) for old, new in sides for line in difflib.unified_diff(old, new))
