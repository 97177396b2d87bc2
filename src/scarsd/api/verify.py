"""Verifying a ticket or a receipt, and saying how much that shows."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.text import Text

from scarsd.api.journals import read_journal
from scarsd.cli.terminal.screen import hang, new_console, plain
from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.decoding import read_file
from scarsd.contracts.text import counted, printable
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Delivered
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import BrokenChain, Link
from scarsd.ledger.switch import AwaitingDeclaration, switch
from scarsd.receipts.bounded_process import bounded
from scarsd.receipts.container import Altered, Receipt, open_regular
from scarsd.receipts.export import SIGNED_AS
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from scarsd.trackers.files import ticket_id
from scarsd.views.cautions import cautions
from scarsd.views.summary import SignOff, Waiver, sign_offs_of, waivers_of
from scarsd.views.text import one_line
from scarsd.workspace.git import signatures as signing
from scarsd.workspace.git.repository import Repository

_SHOWN = 20
_TICKET_SUFFIXES = (".md", ".markdown", ".rst")


class Signed(Frozen):
    key: str
    signer: str | None


class Verification(Frozen):
    """What the record says is given only if it verifies."""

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


def check(name: str, allowed_signers: Path | None, *, rerun: bool) -> Verification:
    if _is_receipt(name):
        allowed = read_file(allowed_signers, str(allowed_signers)).encode() if allowed_signers else None
        return _check_file(name, allowed, rerun=rerun)
    if allowed_signers:
        raise SetupError(f"--allowed-signers checks a receipt's signature, and there is no receipt at {name}.")
    try:
        with read_journal(Path.cwd(), name) as (repo, journal):
            links = journal.links
    except BrokenChain as error:
        return Verification(ticket=ticket_id(name), file=None, violations=(str(error),))
    found = violations([link.entry for link in links], OnDisk(repo))
    if rerun and not found:
        found = _rerun(repo, journal.state, None)
    return _result(links, None, found, rerun=rerun)


def _is_receipt(name: str) -> bool:
    """Not decided by content, or a damaged receipt could pass as the ticket that it is named for."""
    if name.lower().endswith(_TICKET_SUFFIXES):
        return False
    # Unlike Path's, these give False for a name that is too long.
    return (os.path.exists(name) and not os.path.isdir(name)) or "/" in name or name.endswith(".receipt")  # noqa: PTH110, PTH112


def _check_file(name: str, allowed: bytes | None, *, rerun: bool) -> Verification:
    if not os.path.lexists(name):
        raise SetupError(f"There is no receipt at {name}. Name a file that `scarsd export` wrote, or a ticket's id.")
    with open_regular(Path(name)) as file:
        result = bounded(partial(_read, file, name, allowed), name)
        if not (rerun and result.verified):
            return result
        file.seek(0)  # The other process moved it.
        receipt = Receipt(file, name)
        if receipt.links[-1].hash != result.head:
            raise SetupError(f"{name} changed while it was being checked. Run the command again.")
        found = _rerun(_clone(), fold([link.entry for link in receipt.links]), receipt)
    return _result(receipt.links, result.file, found, rerun=True).model_copy(update={"signature": result.signature})


def _read(file: BinaryIO, name: str, allowed: bytes | None) -> Verification:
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
    if not (key := signing.fingerprint(signature.message, signature.armoured, SIGNED_AS)):
        return None, ["Its signature is not one of this receipt"]
    signer = None if allowed is None else signing.signer(signature.message, signature.armoured, allowed, SIGNED_AS)
    stranger = allowed is not None and signer is None
    return Signed(key=key, signer=signer), [f"It is signed by {key}, which is not an allowed signer's key"] * stranger


def _clone() -> Repository:
    try:
        return Repository.discover(Path.cwd())
    except SetupError as error:
        raise SetupError(
            f"--rerun needs a clone of the project, since a receipt holds only the change. {error}"
        ) from None


def _rerun(repo: Repository, state: TicketState, receipt: Receipt | None) -> list[str]:
    from scarsd.receipts import rerun as rerunning
    from scarsd.settings.files import load
    from scarsd.settings.resolve import resolve_share

    rerunning.require_rerunnable(repo, state)
    environment = rerunning.confined(state.settings, resolve_share(repo, state.opened.base, load(repo).settings))
    sandbox = environment.sandbox
    if receipt and not sandbox.is_confined:
        raise SetupError(
            '--rerun runs the commands and code in a receipt, and never unconfined. Remove sandbox.backend = "none".'
        )
    console = new_console(stderr=True)
    network = "with the network, as your settings allow" if sandbox.network else "without the network"
    where = "unconfined, as your settings say" if not sandbox.is_confined else f"in your sandbox, {network}"
    stages = [staged.run.command for staged in rerunning.stages_run(state)]
    what = "test command and stages" if stages else "test command"
    hang(console, "", f"Running the {'receipt' if receipt else 'record'}'s own {what} {where}:")
    for command in (environment.tests.command or "", *stages):
        hang(console, "  $ ", command)
    if receipt:
        rerunning.bring_in(repo, receipt.git_objects())
    return rerunning.rerun(repo, state, environment, lambda name: hang(console, "  ", name, "dim"))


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


def print_result(result: Verification) -> None:
    console, name = new_console(), result.file or result.ticket
    if not result.verified:
        hang(console, "", f"{name} does not verify: {counted(len(result.violations), 'violation')}.", "bold red")
        for violation in result.violations[:_SHOWN]:
            hang(console, "  ", violation)
        if (more := len(result.violations) - _SHOWN) > 0:
            hang(console, "  ", f"and {more:,} more, which --json lists", "dim")
        return
    proven = result.status in ("delivered", "passed")
    outcome = f"{result.ticket} is {result.status}" + ("" if proven else ", so it vouches for no change")
    hang(console, "", Text.assemble(plain(f"{name} verifies.", "bold green"), " ", plain(f"{outcome}.", "bold")))
    console.print()
    for label, text in _facts(result):
        hang(console, plain(f"  {label:<12}", "dim"), text, "yellow" if label in ("waived", "caution") else "")
    console.print()
    hang(console, "", _caveat(result))


def _facts(result: Verification) -> list[tuple[str, str]]:
    facts = [("ticket", one_line(result.title or "")), ("base", result.base), ("tree", result.tree)]
    facts += [("commit", result.commit), ("rules", str(result.rules))]
    facts += [(truth, ", ".join(name for name, each in result.conditions.items() if each is truth)) for truth in Truth]
    facts += [("waived", one_line(f"{each.condition}, by {each.by}: {each.because}")) for each in result.waived]
    facts += [
        ("approved" if each.approves else "objected", one_line(f"{each.by} ({each.identity})"))
        for each in result.sign_offs
    ]
    facts += [("caution", one_line(each, 400)) for each in result.cautions]
    facts.append(("chain", f"{result.entries} entries, ending in {result.head}"))
    if signed := result.signature:
        facts.append(("signed by", f"{signed.signer} ({signed.key})" if signed.signer else signed.key))
    return [(label, text) for label, text in facts if text]


def _caveat(result: Verification) -> str:
    checked = "Its files are unchanged, and the raw reports give the results that it records."
    if result.rerun:
        checked += " The squares and any stages were run again here, and agree; reviews were not repeated."
    if result.file is None:
        return checked
    if result.signature and result.signature.signer:
        return f"{checked} The signer vouches for how it was made."
    if result.signature:
        return f"{checked} Whose key signed it was not checked: add --allowed-signers FILE."
    remedy = "" if result.rerun or result.tree is None else " --rerun runs the tests for yourself."
    return (
        f"{checked} It is unsigned, so nothing shows who made it, or that its reviews and reports are genuine.{remedy}"
    )
