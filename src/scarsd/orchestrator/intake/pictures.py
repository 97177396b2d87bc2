"""Pins a ticket's pictures when it is opened, and tells the user of each that a model will not see."""

import posixpath
from contextlib import closing
from urllib.parse import unquote

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify
from scarsd.contracts.pictures import media_type
from scarsd.contracts.settings import Role
from scarsd.contracts.text import listed, printable
from scarsd.contracts.ticket import Picture
from scarsd.ledger.entries import Opened
from scarsd.trackers.connections import Connections
from scarsd.trackers.names import is_url
from scarsd.trackers.pictures import pictures_in
from scarsd.workspace.git.repository import Repository

# In base64 these stay under Claude's 5 MB for a picture and Gemini's 20 MB for a request.
PICTURE_BYTES = 3_500_000
_TOTAL_BYTES = 12_000_000
_MOST = 8


def with_pictures(repo: Repository, opened: Opened, notify: Notify) -> Opened:
    ticket, settings = opened.ticket, opened.config.settings
    names = pictures_in(ticket.text)
    roles = [Role.CRITIC] if opened.checked_candidate else list(Role)
    blind = sorted({model.id for role in roles for model in settings.pool(role) if not model.vision})
    pictures, room = [], _TOTAL_BYTES
    with closing(Connections()) as connections:
        for name in names[:_MOST]:
            try:
                content = _read(repo, opened, connections, name)
                _require_showable(content, room)
            except (SetupError, OSError, ValueError) as error:
                pictures.append(Picture(name=_short(name)))
                notify(printable(f"Ticket {ticket.id}: the picture {_short(name)} is left out. {error}"))
            else:
                pictures.append(Picture(name=_short(name), content=repo.state.blobs.put(content)))
                room -= len(content)
    if rest := [_short(name) for name in names[_MOST:]]:
        pictures += [Picture(name=name) for name in rest]
        notify(f"Ticket {ticket.id}: only {_MOST} pictures are read. Left out: {listed(rest)}.")
    if blind and (kept := [picture.name for picture in pictures if picture.content]):
        remedy = "If a model can see pictures, set vision = true for it under [models]."
        notify(f"Ticket {ticket.id}: {listed(kept, _MOST)} will be left out for {', '.join(blind)}. {remedy}")
    return opened.model_copy(update={"ticket": ticket.model_copy(update={"pictures": tuple(pictures)})})


def _read(repo: Repository, opened: Opened, connections: Connections, name: str) -> bytes:
    ticket, tracker = opened.ticket, opened.config.settings.tracker
    path = unquote(name.partition("?")[0])
    if ticket.key:
        # Anyone may have written it, so it gets no file that is not committed.
        committed = None if is_url(name) else repo.read(opened.base, posixpath.normpath(path).lstrip("/"))
        return committed or connections.tracker(tracker).picture(ticket.key, name, PICTURE_BYTES)
    if is_url(name):
        raise SetupError("A ticket in a file can show only pictures in the repository. Save it there.")
    for place in ((repo.root / ticket.source).parent / path, repo.root / path.lstrip("/")):
        if (file := place.resolve()).is_relative_to(repo.root) and file.is_file():
            with file.open("rb") as stream:
                return stream.read(PICTURE_BYTES + 1)
    raise SetupError("The repository has no such file. Give its path from the ticket's folder.")


def _require_showable(content: bytes, room: int) -> None:
    if len(content) > min(PICTURE_BYTES, room):
        raise SetupError(
            f"The limits are {PICTURE_BYTES / 1e6:g} MB each and {_TOTAL_BYTES / 1e6:g} MB in all. Shrink it."
        )
    if not media_type(content):
        raise SetupError("What is there is not a PNG, JPEG, GIF or WebP file.")


def _short(name: str) -> str:
    """An address's query may hold a secret."""
    return printable(name.partition("?")[0])[:200]
