"""Lists a repository's scars, and keeps or dismisses one that triage proposed."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.scar import Scar
from scarsd.contracts.text import listed, printable
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.proposals import Proposal, proposals
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.settings.scars import path_of, scars_at, scars_in_checkout, write
from scarsd.workspace.git.repository import Repository

_NAME_WORDS = 4
_SMALL_WORDS = frozenset({"a", "an", "and", "for", "in", "is", "it", "of", "on", "s", "the", "to", "was", "were"})


class KeptScar(Scar):
    name: str
    file: str
    committed: bool  # Tickets read scars from their base commit, so an uncommitted one has no effect.


class ScarList(Frozen):
    proposed: tuple[Proposal, ...]
    dismissed: tuple[Proposal, ...]
    kept: tuple[KeptScar, ...]
    broken: tuple[str, ...]


class ScarFile(Frozen):
    scar: KeptScar
    path: Path
    is_ignored: bool  # Then `git add` needs -f.


def list_scars(folder: Path) -> ScarList:
    repo = Repository.discover(folder)
    found = list(scars_in_checkout(repo))
    broken = [str(each) for each in found if isinstance(each, SetupError)]
    kept = [_kept(repo, *each) for each in found if isinstance(each, tuple)]
    proposed = {each.id: each for each in sorted(_proposals(repo, broken), key=lambda each: -each.at)}
    waiting = [each for each in proposed.values() if each.id not in {scar.proposal for scar in kept}]
    listing = repo.state.dismissed_scars
    dismissed = listing.read_text(errors="replace").split() if listing.exists() else []
    return ScarList(
        proposed=tuple(each for each in waiting if each.id not in dismissed),
        dismissed=tuple(each for each in waiting if each.id in dismissed),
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


def _kept(repo: Repository, name: str, scar: Scar) -> KeptScar:
    committed = False
    with suppress(SetupError):  # What HEAD has may be the broken version of what is being mended.
        committed = (head := repo.resolve("HEAD")) is not None and scars_at(repo, head).get(name) == scar
    return KeptScar(**dict(scar), name=name, file=path_of(name), committed=committed)


def keep_scar(folder: Path, wanted: str | None, *, name: str | None = None, check: str | None = None) -> ScarFile:
    """Write a proposed scar into the checkout. `check` is a command that must then pass on every later change."""
    repo, proposal = Repository.discover(folder), _find_proposal(list_scars(folder), wanted, "keep")
    if check is not None and not check.strip():
        raise SetupError("--check is empty, and could never fail. Give it a command.")
    # What is committed is read by people and by later workers, so nothing in it may be invisible.
    words = {key: printable(getattr(proposal, key)).strip() or "?" for key in ("wound", "trap", "reflex")}
    paths = tuple(map(printable, proposal.paths))
    scar = Scar(paths=paths, **words, check=check, ticket=proposal.ticket, proposal=proposal.id)
    name = _name_for(repo, proposal) if name is None else name.removesuffix(".toml")
    path = write(repo, name, scar)
    return ScarFile(scar=_kept(repo, name, scar), path=repo.root / path, is_ignored=repo.is_ignored(path))


def dismiss_scar(folder: Path, wanted: str | None) -> Proposal:
    proposal = _find_proposal(list_scars(folder), wanted, "dismiss")
    with Repository.discover(folder).state.dismissed_scars.open("a") as listing:
        listing.write(f"{proposal.id}\n")
    return proposal


def _find_proposal(scars: ScarList, wanted: str | None, verb: str) -> Proposal:
    """Find a proposal by its id, the start of its id, or its ticket. If there is only one, it needs no name."""
    if dismissed := next((each for each in scars.dismissed if each.id == wanted), None):
        return dismissed
    if done := next((scar for scar in scars.kept if wanted and wanted == scar.proposal), None):
        raise SetupError(f"{wanted} is kept already. To change it, edit {done.file}.")
    fitting = [each for each in scars.proposed if wanted in (None, each.ticket) or each.id.startswith(wanted or "?")]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        ids = listed([each.id for each in fitting])
        raise SetupError(f"Say which scar to {verb}: {ids}. `scarsd scars` shows them.")
    which = printable(f" as {wanted}") if wanted else ""
    raise SetupError(f"No scar is proposed{which}. `scarsd scars` lists those that are.")


def _name_for(repo: Repository, proposal: Proposal) -> str:
    ascii_text = unicodedata.normalize("NFKD", proposal.wound).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall("[a-z0-9]+", ascii_text) if word not in _SMALL_WORDS]
    name = "-".join(words[:_NAME_WORDS])[:48].rstrip("-")
    is_taken = not name or name == "readme" or os.path.lexists(repo.root / path_of(name))
    return f"{name}-{proposal.id}".lstrip("-") if is_taken else name
