"""The speech acts. Every entry in the ledger is one of them."""

from enum import StrEnum


class Act(StrEnum):
    COMMAND = "command"
    PROPOSE = "propose"
    RESPONSE = "response"
    DECLINE = "decline"
    HANDOFF = "handoff"
    FAILURE = "failure"
    DONE = "done"
    EVENT = "event"
