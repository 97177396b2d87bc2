"""A repository's scars, proposed and kept, and what a person decides about one."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.outcome import print_answers
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.scar import ProposedScar, Scar
from scarsd.contracts.text import listed, printable
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.proposals import Proposal, proposals
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.settings.scars import path_of, scars_at, scars_in_checkout, stage_of, write
from scarsd.views.next_commands import NextCommand
from scarsd.views.text import one_line
from scarsd.workspace.git.repository import Repository

_NAME_WORDS = 4
_SMALL_WORDS = frozenset({"a", "an", "and", "for", "in", "is", "it", "of", "on", "s", "the", "to", "was", "were"})


class Kept(Scar):
    name: str
    file: str
    committed: bool  # Tickets go by the base commit, so until then it does nothing.


class Book(Frozen):
    proposed: tuple[Proposal, ...]
    dismissed: tuple[Proposal, ...]
    kept: tuple[Kept, ...]
    broken: tuple[str, ...]


def read_book(repo: Repository) -> Book:
    found = list(scars_in_checkout(repo))
    broken = [str(each) for each in found if isinstance(each, SetupError)]
    kept = [_kept(repo, *each) for each in found if isinstance(each, tuple)]
    proposed = {each.id: each for each in sorted(_proposals(repo, broken), key=lambda each: -each.at)}
    waiting = [each for each in proposed.values() if each.id not in {scar.proposal for scar in kept}]
    listing = repo.state.dismissed_scars
    unwanted = listing.read_text(errors="replace").split() if listing.exists() else []
    return Book(
        proposed=tuple(each for each in waiting if each.id not in unwanted),
        dismissed=tuple(each for each in waiting if each.id in unwanted),
        kept=tuple(kept),
        broken=tuple(broken),
    )


def _proposals(repo: Repository, broken: list[str]) -> Iterator[Proposal]:
    if not repo.state.ledger.exists():
        return
    with closing(Ledger(repo.state.ledger)) as ledger:
        for ticket in ledger.tickets(live=True) + ledger.tickets(live=False):
            try:
                yield from proposals(Journal(ledger, ticket).state)
            except UnusableRecord as error:
                broken.append(str(error))


def _kept(repo: Repository, name: str, scar: Scar) -> Kept:
    committed = False
    with suppress(SetupError):  # What HEAD has may be the broken version of what is being mended.
        committed = (head := repo.resolve("HEAD")) is not None and scars_at(repo, head).get(name) == scar
    return Kept(**dict(scar), name=name, file=path_of(name), committed=committed)


def keep(repo: Repository, book: Book, wanted: str | None, name: str | None, check: str | None) -> Kept:
    proposal = _chosen(book, wanted, "keep")
    if check is not None and not check.strip():
        raise SetupError("--check is empty, and could never fail. Give it a command.")
    # What is committed is read by people and by later workers, so nothing in it may be invisible.
    words = {key: printable(getattr(proposal, key)).strip() or "?" for key in ("wound", "trap", "reflex")}
    paths = tuple(map(printable, proposal.paths))
    scar = Scar(paths=paths, **words, check=check, ticket=proposal.ticket, proposal=proposal.id)
    name = _name_for(repo, proposal) if name is None else name.removesuffix(".toml")
    write(repo, name, scar)
    return _kept(repo, name, scar)


def dismiss(repo: Repository, book: Book, wanted: str | None) -> Proposal:
    proposal = _chosen(book, wanted, "dismiss")
    with repo.state.dismissed_scars.open("a") as listing:
        listing.write(f"{proposal.id}\n")
    return proposal


def _chosen(book: Book, wanted: str | None, verb: str) -> Proposal:
    """By its id, the start of that, or its ticket. If only one is proposed, it needs no name."""
    if dismissed := next((each for each in book.dismissed if each.id == wanted), None):
        return dismissed
    if done := next((scar for scar in book.kept if wanted and wanted == scar.proposal), None):
        raise SetupError(f"{wanted} is kept already. To change it, edit {done.file}.")
    fitting = [each for each in book.proposed if wanted in (None, each.ticket) or each.id.startswith(wanted or "?")]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        ids = listed([each.id for each in fitting])
        raise SetupError(f"Say which scar to {verb}: {ids}. `scarsd scars` shows them.")
    which = printable(f" as {wanted}") if wanted else ""
    raise SetupError(f"No scar is proposed{which}. `scarsd scars` lists those that are.")


def _name_for(repo: Repository, proposal: Proposal) -> str:
    letters = unicodedata.normalize("NFKD", proposal.wound).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall("[a-z0-9]+", letters) if word not in _SMALL_WORDS]
    name = "-".join(words[:_NAME_WORDS])[:48].rstrip("-")
    is_taken = not name or name == "readme" or os.path.lexists(repo.root / path_of(name))
    return f"{name}-{proposal.id}".lstrip("-") if is_taken else name


def print_book(console: Console, book: Book) -> None:
    if not (book.kept or book.proposed or book.dismissed or book.broken):
        hang(console, "", "No scars yet. Triage proposes one when it accepts a finding that is likely to come again.")
    if book.kept:
        hang(console, "", "Kept", "bold")
    for kept in book.kept:
        _print_scar(console, kept.name, kept, plain("" if kept.committed else "  not committed yet", "yellow"))
    if book.proposed:
        hang(console, "", "Proposed", "bold")
    for proposal in book.proposed:
        _print_scar(console, proposal.id, proposal, plain(f"  from {proposal.ticket}, by {proposal.model}", "dim"))
    if book.dismissed:
        hang(console, "", f"Dismissed: {listed([each.id for each in book.dismissed])}", "dim")
    if book.proposed:
        command = f"scarsd scars keep {book.proposed[0].id}"
        answers = {command: "tell later workers", f"{command} --check COMMAND": "and hold later changes to it"}
        answers[f"scarsd scars dismiss {book.proposed[0].id}"] = "stop listing it"
        print_answers(console, [NextCommand(command=command, does=does) for command, does in answers.items()])


def print_kept(console: Console, repo: Repository, kept: Kept) -> None:
    hang(console, "", f"Wrote {kept.file}. It applies to each ticket whose base has it.")
    if kept.check:
        hang(console, "", f"Its check will be the stage {stage_of(kept.name)}.")
    console.print()
    ignored = " -f" if repo.is_ignored(kept.file) else ""
    file = shlex.quote(os.path.relpath(repo.root / kept.file))
    print_answers(console, [NextCommand(command=f"git add{ignored} {file}", does="then commit it")])


def _print_scar(console: Console, name: str, scar: ProposedScar, note: Text) -> None:
    hang(console, "  ", Text.assemble(plain(name, "cyan"), note))
    rows = {"paths": one_line(" ".join(scar.paths), 600), "wound": scar.wound, "trap": scar.trap, "reflex": scar.reflex}
    if isinstance(scar, Scar) and scar.check:
        rows["check"] = scar.check
    for label, text in rows.items():
        hang(console, plain(f"    {label:<8}", "dim"), text)
    console.print()
