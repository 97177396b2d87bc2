"""Changes a role's models in a settings file that a person also edits."""

import codecs
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from tomlkit.items import Array

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import read_file
from scarsd.contracts.settings import Role
from scarsd.settings.files import plain_indents
from scarsd.storage.blobs import write_atomically


def with_role(text: str, role: Role, names: Sequence[str]) -> str:
    """Return the settings with this pool for the role. Every other line, and every comment, stays."""
    document = tomlkit.parse(plain_indents(text))
    roles = document.setdefault("roles", tomlkit.table())
    old = roles.get(role.value)
    if isinstance(old, Array) and (comments := _comments_within(old)):
        pool = tomlkit.array()
        for comment in comments:
            pool.add_line(comment=comment)
        for name in names:
            pool.add_line(name)
        pool.add_line(indent="")
        roles[role.value] = pool
    else:
        roles[role.value] = names[0] if len(names) == 1 else list(names)
    return document.as_string()


def write_role(path: Path, role: Role, names: Sequence[str]) -> None:
    text = with_role(read_file(path, str(path)) if path.exists() else "", role, names)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise SetupError(
            f"{path} is laid out in a way that cannot be edited safely. Set roles.{role} by hand."
        ) from None
    rewrite(path, text)


def rewrite(path: Path, text: str) -> None:
    """Write a person's file, which keeps its mode, its line ends and any link to it, but always becomes UTF-8."""
    target = Path(os.path.realpath(path))
    old = target.read_bytes() if target.exists() else b""
    if target.exists() and not os.access(target, os.W_OK):
        raise SetupError(f"{path} is read-only. Make it writable, then try again.")
    mode = target.stat().st_mode if target.exists() else 0o644
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    write_atomically(target, mark + text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode())
    target.chmod(mode)


def _comments_within(pool: Array) -> list[str]:
    text = pool.as_string()
    for name in pool:
        text = text.replace(name.as_string(), "", 1)  # A name may hold a # of its own.
    return [line.partition("#")[2].strip() for line in text.splitlines() if "#" in line]
