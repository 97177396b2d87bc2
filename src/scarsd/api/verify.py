"""Verifies a ticket's record or a receipt."""

import os
import stat
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from scarsd.api.journals import read_journal
from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.decoding import read_file
from scarsd.contracts.text import printable
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Delivered
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import BrokenChain, Link
from scarsd.ledger.switch import AwaitingDeclaration, switch
from scarsd.receipts.bounded_process import run_bounded
from scarsd.receipts.container import Altered, Receipt
from scarsd.receipts.export import SIGNATURE_NAMESPACE
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from scarsd.trackers.files import ticket_id
from scarsd.views.cautions import cautions
from scarsd.views.summary import SignOff, Waiver, sign_offs_of, waivers_of
from scarsd.views.text import one_line
from scarsd.workspace.git import signatures as signing
from scarsd.workspace.git.repository import Repository

_TICKET_SUFFIXES = (".md", ".markdown", ".rst")


class Signed(Frozen):
    key: str
    signer: str | None


class Verification(Frozen):
    """The fields that describe the record are filled in only if it verifies."""

    ticket: str | None
    file: str | None
    verified: bool = False
    violations: tuple[str, ...] = ()
    title: str | None = None
    status: str | None = None
    rules: int | None = None
    base: str | None = None
    tree: str | None = None
    commit: str | None = None
    conditions: dict[str, Truth] = {}
    waived: tuple[Waiver, ...] = ()
    sign_offs: tuple[SignOff, ...] = ()
    cautions: tuple[str, ...] = ()
    entries: int | None = None
    head: str | None = None
    signature: Signed | None = None
    rerun: bool = False


def verify(
    folder: Path,
    name: str,
    *,
    allowed_signers: Path | None = None,
    rerun: bool = False,
    notify: Callable[[str], None] = lambda _: None,
) -> Verification:
    """`name` is a ticket, or a receipt's path from `folder`. `notify` is told what a rerun executes."""
    if _is_receipt(folder, name):
        allowed = read_file(folder / allowed_signers, str(allowed_signers)).encode() if allowed_signers else None
        return _verify_receipt(folder, name, allowed, notify, rerun=rerun)
    if allowed_signers:
        raise SetupError(f"--allowed-signers checks a receipt's signature, and there is no receipt at {name}.")
    try:
        with read_journal(folder, name) as (repo, journal):
            links = journal.links
    except BrokenChain as error:
        return Verification(ticket=ticket_id(name), file=None, violations=(str(error),))
    found = violations([link.entry for link in links], OnDisk(repo))
    if rerun and not found:
        found = _rerun(repo, journal.state, None, notify)
    return _result(links, None, found, rerun=rerun)


def _is_receipt(folder: Path, name: str) -> bool:
    """This ignores the content, or a damaged receipt could pass as the ticket that it is named for."""
    if name.lower().endswith(_TICKET_SUFFIXES):
        return False
    # Unlike Path's, these give False for a name that is too long.
    is_file = os.path.exists(folder / name) and not os.path.isdir(folder / name)  # noqa: PTH110, PTH112
    return is_file or "/" in name or name.endswith(".receipt")


def _verify_receipt(
    folder: Path, name: str, allowed: bytes | None, notify: Callable[[str], None], *, rerun: bool
) -> Verification:
    if not os.path.lexists(folder / name):
        raise SetupError(f"There is no receipt at {name}. Name a file that `scarsd export` wrote, or a ticket's id.")
    if not stat.S_ISREG((folder / name).stat().st_mode):  # A pipe or a device could block, or never end.
        raise SetupError(f"{name} is not a regular file. Save the receipt to one, and name that.")
    with (folder / name).open("rb") as file:
        result = run_bounded(partial(_check_receipt, file, name, allowed), name)
        if not (rerun and result.verified):
            return result
        file.seek(0)  # The other process moved it.
        receipt = Receipt(file, name)
        if receipt.links[-1].hash != result.head:
            raise SetupError(f"{name} changed while it was being checked. Run the command again.")
        found = _rerun(_clone(folder), fold([link.entry for link in receipt.links]), receipt, notify)
    return _result(receipt.links, result.file, found, rerun=True).model_copy(update={"signature": result.signature})


def _check_receipt(file: BinaryIO, name: str, allowed: bytes | None) -> Verification:
    try:
        receipt = Receipt(file, name)
    except Altered as error:
        return Verification(ticket=None, file=printable(name), violations=(printable(str(error)),))
    signed, found = _signature(receipt, allowed)
    found += violations([link.entry for link in receipt.links], receipt)
    return _result(receipt.links, printable(name), found, rerun=False).model_copy(update={"signature": signed})


def _signature(receipt: Receipt, allowed: bytes | None) -> tuple[Signed | None, list[str]]:
    if not (signature := receipt.signature):
        return None, [] if allowed is None else ["It is not signed"]
    if not (key := signing.fingerprint(signature.message, signature.armoured, SIGNATURE_NAMESPACE)):
        return None, ["Its signature is not one of this receipt"]
    signer = (
        None if allowed is None else signing.signer(signature.message, signature.armoured, allowed, SIGNATURE_NAMESPACE)
    )
    if allowed is not None and signer is None:
        return Signed(key=key, signer=None), [f"It is signed by {key}, which is not an allowed signer's key"]
    return Signed(key=key, signer=signer), []


def _clone(folder: Path) -> Repository:
    try:
        return Repository.discover(folder)
    except SetupError as error:
        raise SetupError(
            f"--rerun needs a clone of the project, since a receipt holds only the change. {error}"
        ) from None


def _rerun(repo: Repository, state: TicketState, receipt: Receipt | None, notify: Callable[[str], None]) -> list[str]:
    from scarsd.receipts import rerun as rerunning
    from scarsd.settings.files import load
    from scarsd.settings.resolve import resolve_share
    from scarsd.workspace.sandbox.activation import activated_path

    rerunning.require_rerunnable(repo, state)
    own = resolve_share(repo, state.opened.base, load(repo).settings)
    environment = rerunning.rerun_environment(state.settings, own, activated_path(repo, own.tests))
    sandbox = environment.sandbox
    if receipt and not sandbox.is_confined:
        raise SetupError(
            '--rerun runs the commands and code in a receipt, and never unconfined. Remove sandbox.backend = "none".'
        )
    network = "with the network, as your settings allow" if sandbox.network else "without the network"
    where = f"in your sandbox, {network}" if sandbox.is_confined else "unconfined, as your settings say"
    stages = [staged.run.command for staged in rerunning.stages_run(state)]
    what = "test command and stages" if stages else "test command"
    notify(f"Running the {'receipt' if receipt else 'record'}'s own {what} {where}:")
    for command in (environment.tests.command or "", *stages):
        notify("  $ " + command.replace("\n", "\n    "))
    if receipt:
        rerunning.import_objects(repo, receipt.git_objects())
    return rerunning.rerun(repo, state, environment, lambda name: notify(f"  {name}"))


def _result(links: Sequence[Link], file: str | None, found: Sequence[str], *, rerun: bool) -> Verification:
    ticket = links[0].entry.ticket
    if found:
        return Verification(ticket=ticket, file=file, violations=tuple(one_line(each, 1000) for each in found))
    state = fold([link.entry for link in links])
    gate_status = GateStatus(state)
    return Verification(
        ticket=ticket,
        file=file,
        verified=True,
        title=printable(state.ticket.title),
        status=_status(state),
        rules=state.opened.rules,
        base=state.opened.base,
        tree=state.change.candidate.tree if state.change.candidate else None,
        commit=state.delivery.end.commit if isinstance(state.delivery.end, Delivered) else None,
        conditions={name: gate_status.truth(name) for name in gate_status.conditions},
        waived=waivers_of(state.change, gate_status),
        sign_offs=sign_offs_of(state),
        cautions=tuple(cautions(state, gate_status)),
        entries=len(links),
        head=links[-1].hash,
        rerun=rerun,
    )


def _status(state: TicketState) -> str:
    if state.delivery.end:
        return state.delivery.end.kind
    return case.question.status if isinstance(case := switch(state), AwaitingDeclaration) else "unfinished"
