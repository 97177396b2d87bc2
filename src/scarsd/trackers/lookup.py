"""From what a person typed to a ticket: a file if there is one of that name, otherwise the tracker's."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Service
from scarsd.contracts.text import counted, printable
from scarsd.contracts.ticket import Ticket
from scarsd.trackers.files import existing_file, read_ticket, ticket_id
from scarsd.trackers.names import is_jira_gateway, is_same_site, is_url, key_for, may_be_key
from scarsd.workspace.git.repository import Repository


def id_for(repo: Repository, folder: Path, name: str) -> str:
    """The ticket's id in the ledger, which is the same for `553`, `#553` and its address. Nothing is fetched."""
    try:
        found = _in_tracker(repo, folder, name, lambda: _configured(repo))
    except SetupError:
        if is_url(name):
            raise
        found = None  # Broken settings must not keep anyone from stopping a ticket, or reading its record.
    return found[1] if found else ticket_id(name)


def find_ticket(
    repo: Repository, folder: Path, name: str, stdin: BinaryIO, tracker: Callable[[], Service] | None = None
) -> Ticket:
    """`tracker` gives the settings, where those of the checkout are not the ones to trust."""
    if not (found := _in_tracker(repo, folder, name, tracker or (lambda: _configured(repo)))):
        return read_ticket(repo, folder, name, stdin)
    from scarsd.trackers.services import open_tracker

    service, key = found
    with closing(open_tracker(service)) as opened:
        ticket = opened.ticket(key)
    # Linear's workspaces share one host, and two of them may use the same key.
    if service.kind == "linear" and is_url(name) and _workspace(name) != _workspace(ticket.source):
        raise SetupError(f"That address is in another workspace than the key in {service.token_env}. Export its key.")
    if is_jira_gateway(service) and is_url(name) and not is_same_site(name, ticket.source):
        raise SetupError(
            printable(f"That address is on another site than tracker.url, where {key} is {ticket.source}. ")
            + "Give one of its tickets, or change [tracker] in scarsd.toml."
        )
    return ticket


def require_same_ticket(repo: Repository, folder: Path, name: str, pinned: Ticket) -> None:
    """Refuse a name that has the id of the `pinned` ticket, and stands for another file or for a tracker's ticket."""
    if name == "-":  # Its id is made from its text.
        return
    if path := existing_file(repo, folder, name):
        # A file that has moved, perhaps with its checkout, is known by its text.
        may_have_moved = pinned.key is None and not (repo.root / pinned.source).exists()
        if not (may_have_moved and read_ticket(repo, folder, name, BytesIO()).text == pinned.text):
            require_one_source(repo, pinned, os.path.normpath(path).removeprefix(f"{repo.root}/"))
    elif is_url(name) or "#" in name:
        if pinned.key is None:
            require_one_source(repo, pinned, name)
    elif "/" in name:
        require_one_source(repo, pinned, os.path.normpath(folder.resolve() / name).removeprefix(f"{repo.root}/"))


def require_one_source(repo: Repository, ticket: Ticket, source: str) -> None:
    if not is_one_source(repo, ticket.source, source):
        raise SetupError(
            f"{ticket.source} and {source} would both be the ticket {ticket.id}. "
            "Rename a file to keep them apart. To replace the first, run the second alone with --fresh."
        )


def is_one_source(repo: Repository, first: str, second: str) -> bool:
    """Say whether two tickets' sources are the same, however each path is spelled."""
    one, other = repo.root / printable(first), repo.root / printable(second)
    with suppress(OSError):
        return one.samefile(other)
    return one.resolve() == other.resolve()


def ticket_notices(ticket: Ticket) -> list[str]:
    """What the person who starts a ticket should know of how it was read."""
    closed = [closed_notice(ticket)] if ticket.is_closed else []
    if not ticket.left_out:
        return closed
    total = counted(ticket.left_out + len(ticket.comments), "comment")
    left_out = f"{ticket.left_out:,} of {total} left out, as internal or by people not in tracker.hears."
    return [*closed, f"Ticket {ticket.id}: {left_out}"]


def closed_notice(ticket: Ticket) -> str:
    return f"Ticket {ticket.id} is closed on its tracker. Going on all the same; `scarsd stop {ticket.id}` stops it."


def require_no_namesake(repo: Repository, service: Service, key: str) -> None:
    if (repo.root / "tickets" / f"{key}.md").is_file():
        raise SetupError(f"tickets/{key}.md and {service.title}'s {key} would be one ticket here. Rename the file.")


def _in_tracker(
    repo: Repository, folder: Path, name: str, tracker: Callable[[], Service]
) -> tuple[Service, str] | None:
    if not may_be_key(name) or (not is_url(name) and existing_file(repo, folder, name)):
        return None
    service = tracker()
    if (key := key_for(service, name)) is None:
        return None
    require_no_namesake(repo, service, key)
    return service, key


def _configured(repo: Repository) -> Service:
    from scarsd.settings.files import load

    return load(repo).settings.tracker


def _workspace(url: str) -> str:
    return urlsplit(url).path.strip("/").partition("/")[0].lower()
