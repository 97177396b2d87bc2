"""One HTML page about a ticket, for a reviewer."""

from pathlib import Path

from scarsd.api.export import Document
from scarsd.api.journals import read_journal
from scarsd.views.page.render import render


def report(folder: Path, ticket: str) -> Document:
    with read_journal(folder, ticket) as (repo, journal):
        page = render(repo, journal)
    return Document(f"{journal.ticket}.html", lambda file: file.write(page.encode()))
