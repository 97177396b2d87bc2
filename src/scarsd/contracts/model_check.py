"""What the process that calls each model reports to `doctor --models`."""

from scarsd.contracts.base import Frozen
from scarsd.contracts.transcript import Usage


class ModelCheckResult(Frozen):
    usable: bool
    text: str  # What was seen. If the model is not usable, the cause and the remedy.
    usage: Usage
