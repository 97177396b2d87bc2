"""Taking receipts apart and sealing them again, as a forger would."""

import io
import subprocess

from scarsd.contracts.base import digest
from scarsd.receipts.container import Writer
from tests.support.programs import need


def sections_of(path):
    """Each kind, name and content, read as docs/receipts.md describes the file."""
    file, sections = io.BytesIO(path.read_bytes()), []
    file.readline()
    while heading := file.readline():
        kind, name, size = heading.decode().split()
        sections.append((kind, name, file.read(int(size) + 1)[:-1]))
    return [section for section in sections if section[0] not in ("signature", "seal")]


def seal(path, sections, sign=None):
    with path.open("wb") as file:
        writer = Writer(file)
        for section in sections:
            writer.add(*section)
        writer.finish(sign)
    return path


def chained(entries):
    """Sections for these entries, numbered and hashed anew."""
    sections, previous = [], "0" * 64
    for seq, entry in enumerate(entries):
        text = entry.model_copy(update={"seq": seq, "previous": previous}).model_dump_json().encode()
        sections.append(("entry", previous := digest(text), text))
    return sections


def new_key(folder, name):
    """A private key, and an allowed-signers file that gives it to `name`."""
    key, allowed = folder / name, folder / f"{name}.allowed"
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    allowed.write_text(f"{name} {(folder / f'{name}.pub').read_text()}")
    return str(key), str(allowed)
