"""Records people's statements about a tree: sign-offs, objections and outside evidence. Each may be SSH-signed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import listed, printable, storable
from scarsd.gate.evidence import kind_of
from scarsd.gate.expressions import TEAM
from scarsd.gate.stages import Progress
from scarsd.gate.team import SCARSD, SIGNED_OFF, comparisons, source_and_path
from scarsd.gate.values import value_of
from scarsd.ledger.entries.statements import Objected, Signature, SignedOff, Submitted
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import HeadMoved
from scarsd.orchestrator.declarations import declare, person
from scarsd.receipts.team import Signable, namespace, statement
from scarsd.settings.mistakes import suggestion
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.signatures import is_signed_by, sign

_WORD = re.compile(r"[A-Za-z][\w.-]{0,150}")


def takes_sign_offs(state: TicketState) -> bool:
    """Whether people can sign off or change their answer: from when all else holds, until a delivery or a repair."""
    is_repairing = state.history.running or (state.repairs.owed and not state.repairs.objected)
    if not state.gate.people or state.delivery.end or state.delivery.intent or is_repairing:
        return False
    return GateStatus(state).progress[SIGNED_OFF] is not Progress.NOT_READY


def signatory(repo: Repository, state: TicketState) -> str | None:
    """The person at the keyboard, as `approvals.people` spells them."""
    email = (repo.email() or "").casefold()
    return next((each for each in state.gate.people if each.casefold() == email), None)


def sign_off_or_object(
    repo: Repository, journal: Journal, *, approves: bool, because: str, key: Path | None
) -> SignedOff | Objected:
    state = journal.state
    assert state.change.candidate, "only a candidate is signed off"
    if not (who := signatory(repo, state)):
        raise SetupError(
            f"{state.ticket.id} is signed off by {listed(state.gate.people, 20)}, and git's user.email here is "
            f"{repo.email() or 'not set'}. Ask one of them."
        )
    if not (approves or because.strip()):
        raise SetupError("The next worker is told why. Add --because TEXT.")
    tree = state.change.candidate.tree
    answer: SignedOff | Objected = (SignedOff if approves else Objected)(person=who, tree=tree, because=because)
    if state.gate.signers and not (key := key or repo.signing_key()):
        raise SetupError(
            "Sign-offs must be SSH-signed here. Add --key FILE, or set git's gpg.format and user.signingkey."
        )
    answer = answer.model_copy(update={"identity": _identity(repo, journal, answer, key)})
    declare(repo, journal, answer)
    return answer


def submit(
    repo: Repository, journal: Journal, pairs: Sequence[str], revision: str | None, key: Path | None
) -> Submitted:
    state = journal.state
    if end := state.delivery.end:
        raise SetupError(f"{state.ticket.id} is {end.kind}, and takes no evidence. `scarsd run --fresh` starts over.")
    values = dict(_value(state, pair) for pair in pairs)
    if len(values) < len(pairs):
        raise SetupError("One key is given twice. Give each one value.")
    actor = person(repo)
    submitted = Submitted(person=actor.removeprefix("person "), tree=_tree(repo, state, revision), values=values)
    # Unlike a decision, it names its tree and stays true whatever a driver has appended meanwhile.
    while True:
        with suppress(HeadMoved):
            submitted = submitted.model_copy(update={"identity": _identity(repo, journal, submitted, key)})
            journal.decide(submitted, seen=journal.head, actor=actor)
            return submitted
        journal.refresh()


def _identity(repo: Repository, journal: Journal, said: Signable, key: Path | None) -> Signature | Literal["asserted"]:
    signers = journal.state.gate.signers
    if key is None:
        return "asserted"
    if signers is None:
        raise SetupError(
            f"{journal.ticket} was opened without approvals.allowed_signers, so no signature can be checked. "
            "Leave out --key, or set that and start over with --fresh."
        )
    message, purpose = statement(journal.ticket, journal.head, said), namespace(said)
    armoured = sign(message, key.expanduser(), purpose)
    if not is_signed_by(said.person, message, armoured, repo.state.blobs.get(signers), purpose):
        raise SetupError(
            f"The allowed signers that are pinned for {journal.ticket} do not give {key} to {said.person} "
            f"for {purpose}. Name another key with --key, or correct git's user.email."
        )
    return Signature(armoured=armoured, signers=signers)


def _tree(repo: Repository, state: TicketState, revision: str | None) -> str:
    if revision is None:
        if state.change.candidate is None:
            raise SetupError(f"{state.ticket.id} has no tree yet. Wait for one, or name it with --commit.")
        return state.change.candidate.tree
    if not (commit := repo.resolve(revision)):
        raise SetupError(f"--commit {revision} names no commit. Give the one that the evidence is about.")
    return repo.tree_of(commit)


def _value(state: TicketState, pair: str) -> tuple[str, str]:
    """Parse KEY=VALUE into a key and a JSON literal, provided that a condition could ever use them."""
    key, equals, text = storable(pair).partition("=")
    if not equals:
        raise SetupError(f"{printable(pair)} has no value. Write KEY=VALUE, as in ci.passed=true.")
    asked = [each for each in comparisons(state.gate) if source_and_path(each)[0] != SCARSD]
    if not (users := [each for each in asked if each.key == TEAM + key]):
        keys = sorted({each.key.removeprefix(TEAM) for each in asked})
        choices = f"They ask for {listed(keys, 20)}." if keys else "Add one under [conditions], and run with --fresh."
        raise SetupError(f"No condition of {state.ticket.id} can use {key}. {suggestion(key, keys) or choices}")
    # A shell would eat the quotes round a word.
    literal = json.dumps(text) if value_of(text) is None and _WORD.fullmatch(text) else text
    value = value_of(literal)
    if not any(type(value) is type(each.expected) for each in users):
        raise SetupError(
            f"{key} is compared with {kind_of(users[0].expected)}, and {text or 'nothing'} is {kind_of(value)}. "
            'Nothing is converted: write 90, 90.0, true or "text".'
        )
    return key, literal
