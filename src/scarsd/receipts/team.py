"""Rechecks what a team's own gate depends on: each stage's JSON, and each signature."""

import json
from collections.abc import Iterator

from scarsd.gate.team import values_read
from scarsd.ledger.entries import Entry, Staged
from scarsd.ledger.entries.statements import Objected, Signature, SignedOff, Submitted
from scarsd.ledger.state.ticket import TicketState
from scarsd.receipts.materials import Materials
from scarsd.workspace.git.signatures import is_signed_by

Signable = SignedOff | Objected | Submitted


def stage_problems(staged: Staged, before: TicketState, materials: Materials) -> Iterator[str]:
    run, stage = staged.run, before.gate.stages.get(staged.stage)
    if stage is None or stage.run != run.command:
        yield f"its command is not the one that was pinned for {staged.stage}"
    if before.change.candidate is None or before.change.candidate.tree != run.tree:
        yield "its tree is not the candidate's"
    if staged.values != values_read(before.gate, staged.stage, materials.blob(run.report) if run.report else None):
        yield f"the stored JSON of {staged.stage} does not give the values that it records"


def signature_problems(entry: Entry, body: Signable, before: TicketState, materials: Materials) -> Iterator[str]:
    if isinstance(signature := body.identity, Signature):
        if signature.signers != before.gate.signers:
            yield "its signature is under other allowed signers than those that were pinned"
            return
        message, allowed = statement(entry.ticket, entry.previous, body), materials.blob(signature.signers)
        if not is_signed_by(body.person, message, signature.armoured, allowed, namespace(body), entry.at):
            yield f"it does not bear the signature of {body.person}"


def statement(ticket: str, previous: str, body: Signable) -> bytes:
    """Return the bytes to sign. They name the chain's head, so that a withdrawn approval cannot be replayed."""
    content = body.model_dump(mode="json", exclude={"identity"}, exclude_defaults=True)
    return json.dumps({**content, "kind": body.kind, "ticket": ticket, "previous": previous}, sort_keys=True).encode()


def namespace(body: Signable) -> str:
    return "scarsd-evidence" if isinstance(body, Submitted) else "scarsd-sign-off"
