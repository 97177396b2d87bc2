"""Computes 95% intervals from trials that come in groups.

A model that misses a defect once tends to miss it every time, so trials of one ticket are not independent. Each
function takes one list of results for each ticket, and weighs the tickets equally.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance, stdev

from scarsd.contracts.base import Frozen
from scarsd.contracts.intervals import wilson

Groups = Sequence[Sequence[float]]

_Z = NormalDist().inv_cdf(0.975)
# Student's t, two-sided at 95%, for the degrees of freedom at which the series below is off.
_STUDENT_T = {1: 12.706, 2: 4.303, 3: 3.182}


class Estimate(Frozen):
    """The ends are None where one ticket is all that there is to go by."""

    value: float
    low: float | None
    high: float | None


def rate(groups: Groups) -> Estimate:
    """Return Wilson's interval, for as many independent trials as these are worth.

    That is one a ticket if its repeats always agree, and more as far as they do not. A few tickets can look more alike
    than they are, so their spread is taken with two imagined tickets at each extreme, as Agresti and Coull add trials.
    """
    shares = [fmean(group) for group in groups]
    padded = [*shares, 0, 0, 1, 1]
    gain = fmean(padded) * (1 - fmean(padded)) / pvariance(padded)
    effective = min(len(groups) * gain, sum(map(len, groups)))
    value = fmean(shares)
    # Half a trial more each way. Without it, 16 trials of a fair coin are covered only 92 times in 100.
    low, _ = wilson(max(value * effective - 0.5, 0), effective)
    _, high = wilson(min(value * effective + 0.5, effective), effective)
    return Estimate(value=value, low=low, high=high)


def difference(first: Groups, second: Groups, comparisons: int = 1) -> Estimate:
    """Estimate by how much the first rate is higher, comparing the two on each ticket.

    An imagined win for each side keeps the interval from closing up when the two never differ, as in Bonett and
    Price's interval for pairs. It widens with the number of `comparisons`, so that 95% holds for them all together.
    """
    gaps = [fmean(one) - fmean(other) for one, other in zip(first, second, strict=True)]
    padded = [*gaps, -1, 1]
    margin = NormalDist().inv_cdf(1 - 0.025 / comparisons) * math.sqrt(pvariance(padded) / len(padded))
    value, centre = fmean(gaps), fmean(padded)
    return Estimate(value=value, low=max(min(centre - margin, value), -1), high=min(max(centre + margin, value), 1))


def average(groups: Groups) -> Estimate:
    """Return the mean of a cost or a time, with Student's interval over the tickets' own means."""
    means = [fmean(group) for group in groups]
    value = fmean(means)
    if len(means) < 2:
        return Estimate(value=value, low=None, high=None)
    margin = _student(len(means) - 1) * stdev(means) / math.sqrt(len(means))
    return Estimate(value=value, low=max(value - margin, 0), high=value + margin)


def _student(freedom: int) -> float:
    series = [_Z, (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96]
    series += [(3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384]
    return _STUDENT_T.get(freedom) or sum(term / freedom**power for power, term in enumerate(series))
