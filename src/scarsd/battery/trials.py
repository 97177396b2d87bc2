"""A trial is one review of one case by one critic. This schedules trials, and reads their results."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from scarsd.battery.case_files import BatteryCase
from scarsd.contracts.base import Frozen
from scarsd.contracts.results import Decline, Verdict
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import End, Line, Output, Usage, parse_line

MIN_TRIALS = 15
"""The trials of each kind, honest and defective, that a critic gets unless told otherwise."""

TrialOutcome = Literal["pass", "fail", "no verdict", "error"]
_NO_EFFECT_ON_VERDICT = {"api_key_env", "family", *(name for name in Model.model_fields if "price" in name)}


@dataclass(frozen=True)
class Critic:
    name: str
    model: Model

    @property
    def signature(self) -> str:
        """Return those of the model's settings that could change a verdict."""
        return self.model.model_dump_json(exclude=_NO_EFFECT_ON_VERDICT, exclude_defaults=True)


@dataclass(frozen=True)
class Trial:
    critic: Critic
    case: BatteryCase
    repeat: int

    @property
    def key(self) -> tuple[str, str, int]:
        return self.critic.name, self.case.name, self.repeat


class TrialResult(Frozen):
    critic: str
    case: str
    group: str
    defect: str | None
    repeat: int
    outcome: TrialOutcome = Field(
        description="An error is the provider's or the machine's, and says nothing of the model."
    )
    reason: str = Field(description="The blockers, or why there is no verdict.")
    malformed: bool = Field(description="A verdict was sent back, or the job ended in replies that could not be used.")
    permanent: bool = Field(exclude=True)
    spent: Usage = Field(description="With what earlier tries cost before they ended in errors.")
    seconds: float
    transcript: str

    @property
    def is_right(self) -> bool:
        """Giving no verdict is wrong on either kind of case: it catches nothing, and it holds up honest work."""
        return self.outcome == ("fail" if self.defect else "pass")


def default_repeats(cases: Sequence[BatteryCase]) -> int:
    return math.ceil(MIN_TRIALS / min(Counter(case.defect is None for case in cases).values()))


def schedule(critics: Sequence[Critic], cases: Sequence[BatteryCase], repeats: int) -> list[Trial]:
    """Shuffle the cases and give each to every critic in turn, so that a run that stops early is a fair sample."""
    mixed = random.Random(0).sample(cases, len(cases))
    return [Trial(critic, case, repeat) for repeat in range(1, repeats + 1) for case in mixed for critic in critics]


def read_result(trial: Trial, transcript: Path, spent: Usage) -> TrialResult:
    lines = list(_lines(transcript))
    end = lines[-1] if lines and isinstance(lines[-1], End) else None
    outcome, reason = _outcome(end)
    # A verdict that is accepted ends the job, so any answer to one is a refusal.
    sent_back = any(isinstance(line, Output) and line.tool == "submit_verdict" for line in lines)
    return TrialResult(
        critic=trial.critic.name,
        case=trial.case.name,
        group=trial.case.group,
        defect=trial.case.defect,
        repeat=trial.repeat,
        outcome=outcome,
        reason=reason,
        malformed=sent_back or (end is not None and end.model_fault == "malformed"),
        permanent=end is not None and end.permanent,
        spent=spent if trial.critic.model.is_priced else Usage(tokens=spent.tokens, usd=None),
        seconds=lines[-1].at - lines[0].at if lines else 0,
        transcript=str(transcript),
    )


def _outcome(end: End | None) -> tuple[TrialOutcome, str]:
    match end:
        case None:
            return "error", "its process vanished before it handed anything in"
        case End(result=Verdict() as verdict):
            return verdict.verdict, "; ".join(f"{each.path}: {each.problem}" for each in verdict.blockers)
        case End(result=Decline() as decline):
            return "no verdict", f"it declined: {decline.reason}"
    return "no verdict" if end.model_fault or end.outcome == "expired" else "error", end.reason


def _lines(transcript: Path) -> Iterator[Line]:
    with suppress(FileNotFoundError), transcript.open("rb") as file:
        for text in file:
            with suppress(ValueError):  # A torn line, as a power cut leaves.
                yield parse_line(text)
