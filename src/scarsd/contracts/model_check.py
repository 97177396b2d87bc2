"""What the process that tries a model outside a job reports."""

from scarsd.contracts.base import Frozen
from scarsd.contracts.transcript import Usage


class ModelCheckResult(Frozen):
    usable: bool
    text: str  # What was seen. If the model is not usable, the cause and the remedy.
    usage: Usage
    asks_for: str | None = None  # The model that a program would use.
