"""Records values that scarsd cannot observe, such as a result of outside CI."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scarsd.api.declare import what_follows
from scarsd.api.journals import read_journal
from scarsd.gate.conditions import leaves
from scarsd.gate.expressions import TEAM
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.statements import submit
from scarsd.views.narration import identity_words


@dataclass(frozen=True)
class AddedEvidence:
    confirmation: str
    state: TicketState
    gate_status: GateStatus
    conditions: list[str]
    """The conditions that use one of the values."""
    what_follows: str


def add_evidence(
    folder: Path, name: str, values: Sequence[str], *, commit: str | None = None, key: Path | None = None
) -> AddedEvidence:
    """Record `KEY=VALUE` pairs for `commit`, or else for the latest candidate. `key` signs them."""
    with read_journal(folder, name) as (repo, journal):
        submitted = submit(repo, journal, values, commit, key)
    gate_status, keys = GateStatus(journal.state), {TEAM + each for each in submitted.values}
    conditions = [
        condition
        for condition in gate_status.team
        if any(leaf.key in keys for leaf in leaves(gate_status.conditions[condition].requirement))
    ]
    confirmation = f"Recorded for tree {submitted.tree[:12]} ({identity_words(submitted)})."
    return AddedEvidence(confirmation, journal.state, gate_status, conditions, what_follows(repo, journal.state))
