"""Tickets kept as Markdown or plain text: `tickets/<ID>.md`, any file, or standard input."""

import difflib
import os
import re
import unicodedata
from pathlib import Path, PurePath
from typing import BinaryIO, get_args

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.decoding import read_file, read_stream
from scarsd.contracts.text import printable
from scarsd.contracts.ticket import USUAL_PRIORITY, ProofKind, Ticket, priority_named
from scarsd.workspace.git.repository import Repository

_ID_LENGTH = 60
_TITLE_LENGTH = 120
_SUFFIXES = re.compile(r"(\.(md|markdown|txt|rst))+$", re.IGNORECASE)
# The first line must be a field, or a ticket that opens with a horizontal rule would lose its first section.
_FRONT_MATTER = re.compile(r"(?:---|\+\+\+)\s*\n( *[\w-]+ *[:=].*?)\n(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"(title|proof|priority) *[:=](.*)", re.IGNORECASE)
_UNDERLINE = re.compile(r"\A\s*(={3,}|-{3,})[ \t]*(\n|\Z)")


def read_ticket(repo: Repository, folder: Path, name: str, stdin: BinaryIO) -> Ticket:
    """Read the ticket that `name` stands for: an id, a path, or `-`."""
    if name == "-":
        ticket = _parse(read_stream(stdin, "standard input"), "", "standard input")
        # The same text has the same id, so that sending it again resumes it.
        words = re.findall(r"\w+", ticket.title.lower())[:5]
        return ticket.model_copy(update={"id": ticket_id("-".join([*words, digest(ticket.text)[:6]]))})
    path = _find(repo, folder, name)
    source = printable(str(path.relative_to(repo.root) if path.is_relative_to(repo.root) else name))
    return _parse(read_file(path, source), ticket_id(name), source)


def ticket_id(name: str) -> str:
    """Turn a ticket's name or path into an id that is safe in branch and file names. An id maps to itself."""
    stem = _SUFFIXES.sub("", unicodedata.normalize("NFC", PurePath(name).name))
    safe = re.sub(r"[^\w.-]+|\.{2,}", "-", stem).strip(".-")
    safe = re.sub(r"\.(lock|md|markdown|txt|rst)$", r"-\1", safe, flags=re.IGNORECASE)
    if not safe:
        raise SetupError(f"{name!r} cannot name a ticket. Give an id or a file name that has a letter or a digit.")
    if len(safe) > _ID_LENGTH:
        return f"{safe[: _ID_LENGTH - 7]}-{digest(safe)[:6]}"
    return safe


def existing_file(repo: Repository, folder: Path, name: str) -> Path | None:
    tickets = repo.root / "tickets"
    places = [folder.resolve() / name]
    if "/" not in name:
        places = [tickets / f"{name}.md", *places, tickets / name]
    for path in places:
        # Unlike Path's, these give False for a name that is too long.
        if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112
            return path
    return None


def _find(repo: Repository, folder: Path, name: str) -> Path:
    if path := existing_file(repo, folder, name):
        return path
    if "/" in name or _SUFFIXES.search(name):
        raise SetupError(
            f"There is no ticket file {printable(name)}. Give a text file's path, or - for standard input."
        )
    known = {path.stem.lower(): path.stem for path in (repo.root / "tickets").glob("*.md")}
    close = difflib.get_close_matches(name.lower(), known, n=1)
    remedy = f"Did you mean {known[close[0]]}?" if close else "Write it, give a file's path, or - for standard input."
    raise SetupError(printable(f"There is no ticket {name}: tickets/{name}.md does not exist. {remedy}"))


def _parse(text: str, identifier: str, source: str) -> Ticket:
    fields, other_fields, text = _split_front_matter(printable(text).strip())
    title, body = (fields["title"], text) if fields.get("title") else _split_title(text)
    if not title:
        raise SetupError(f"The ticket in {source} is empty. Write what should change, with a title on the first line.")
    return Ticket(
        id=identifier,
        title=title,
        body=f"{body}\n\n{other_fields}".strip("\n"),
        source=source,
        proof=_proof(fields["proof"], source) if "proof" in fields else None,
        priority=_priority(fields.get("priority", ""), source),
    )


def _split_front_matter(text: str) -> tuple[dict[str, str], str, str]:
    """The fields that scarsd reads, the other lines of the front matter, and the text after it."""
    block = _FRONT_MATTER.match(text)
    if not block:
        return {}, "", text
    fields, others = {}, []
    for line in block[1].splitlines():
        if field := _FIELD.match(line):
            value = field[2].strip()
            quoted = re.fullmatch(r"""(["'])(.*)\1(\s+#.*)?""", value)
            fields[field[1].lower()] = quoted[2] if quoted else value
        else:
            others.append(line)
    return fields, "\n".join(others), text[block.end() :].strip()


def _split_title(text: str) -> tuple[str, str]:
    first, _, rest = _UNDERLINE.sub("", text).strip().partition("\n")
    title = " ".join(re.sub(r"^#+(\s|$)|\s#+\s*$", "", first).split())
    if not title:
        return _split_title(rest.lstrip("# \t\n")) if rest else ("", "")
    if len(title) > _TITLE_LENGTH:
        return title[: _TITLE_LENGTH - 1] + "…", text
    return title, _UNDERLINE.sub("", rest)


def _priority(value: str, source: str) -> int:
    name = value.partition("#")[0].strip()
    if (priority := priority_named(name) if name else USUAL_PRIORITY) is None:
        raise SetupError(
            f"{source}: priority is {value!r} in the front matter. "
            "Use a number (0 goes first, 2 is usual), or urgent, high, normal or low."
        )
    return priority


def _proof(value: str, source: str) -> ProofKind:
    kinds: tuple[ProofKind, ...] = get_args(ProofKind)
    for kind in kinds:
        if kind == value.partition("#")[0].strip().lower().replace("-", "_"):
            return kind
    raise SetupError(f"{source}: proof is {value!r} in the front matter. Use {' or '.join(kinds)}.")
