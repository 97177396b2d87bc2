"""Reads and writes `.scarsd/scars/`. Each TOML file there holds one scar, a rule learnt from a past mistake."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import PurePosixPath

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import plain_text, read_file
from scarsd.contracts.scar import SCAR_FORMAT, Scar
from scarsd.contracts.text import printable
from scarsd.settings.files import plain_indents
from scarsd.settings.mistakes import suggestion
from scarsd.workspace.git.globs import bad_pattern, matcher
from scarsd.workspace.git.repository import Repository

FOLDER = ".scarsd/scars"
# Short enough to name a stage, with `scar-` before it.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,58}")
NAME_RULE = "up to 59 letters, digits, _ and -"
_KEYS = ("paths", "wound", "trap", "reflex", "check", "ticket", "proposal")


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}.toml"


def stage_of(name: str) -> str:
    return f"scar-{name}"


@lru_cache(maxsize=32)
def scars_at(repo: Repository, commit: str) -> Mapping[str, Scar]:
    """Read a commit's scars, by name. A broken one is refused, since leaving it out would drop a rule."""
    found = {}
    for path in filter(_is_scar, repo.files(commit, FOLDER)):
        label = printable(f"{path} at {commit[:12]}")
        found[_name(path, label)] = parse(plain_text(repo.read(commit, path) or b"", label), label)
    return found


def scars_in_checkout(repo: Repository) -> Iterator[tuple[str, Scar] | SetupError]:
    """Read the scars on disk, committed or not. A broken one yields its error, so that it hides no other."""
    for file in sorted((repo.root / FOLDER).rglob("*")):
        if _is_scar(path := file.relative_to(repo.root).as_posix()) and not file.is_dir():
            try:
                label = printable(path)
                yield _name(path, label), parse(read_file(file, label), label)
            except SetupError as error:
                yield error


def concerning(scars: Mapping[str, Scar], files: Collection[str]) -> list[str]:
    """Name the scars that match any of the files. Those that match the most files come first."""
    matched = {name: sum(map(matcher(scar.paths), files)) for name, scar in scars.items()}
    return sorted((name for name in matched if matched[name]), key=lambda name: (-matched[name], name))


def parse(text: str, label: str) -> Scar:
    try:
        table = tomllib.loads(plain_indents(text))
    except (ValueError, RecursionError) as error:
        raise SetupError(printable(f"{label} is not valid TOML: {error}. Correct it, or remove it.")) from None
    version = table.pop("format", None)
    if type(version) is int and version > SCAR_FORMAT:
        raise SetupError(f"{label} has format {version}, and this scarsd reads up to {SCAR_FORMAT}. Upgrade scarsd.")
    if type(version) is not int or version < 1:
        raise SetupError(f"{label} does not give its format. Begin it with the line: format = {SCAR_FORMAT}")
    try:
        scar = Scar.model_validate(table)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise SetupError(printable(f"{label}: {_mistake(first)}")) from None
    if (pattern := bad_pattern(scar.paths)) is not None:
        raise SetupError(printable(f"{label}: {pattern!r} in paths can match no file. Write it as in .gitignore."))
    return scar


def write(repo: Repository, name: str, scar: Scar) -> str:
    """Add a scar to the checkout, and give its path. It replaces nothing, and follows no link out of the checkout."""
    import tomlkit

    if not NAME.fullmatch(name):
        raise SetupError(printable(f"{name!r} cannot name a scar. Use {NAME_RULE}."))
    path = path_of(name)
    text = tomlkit.dumps({"format": SCAR_FORMAT, **scar.model_dump(mode="json", exclude_none=True)})
    parse(text, path)
    file = repo.root / path
    if file.parent.resolve() != file.parent:
        raise SetupError(f"{FOLDER} lies behind a link, so no commit would hold the scar. Make it a plain folder.")
    if os.path.lexists(file):
        raise SetupError(f"{path} exists already. Choose another name with --name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return path


def _is_scar(path: str) -> bool:
    """Only a README, a backup or a dot file is passed over. Any other may be a rule that someone counts on."""
    file = PurePosixPath(path)
    return not (file.name.startswith(".") or file.name.endswith("~") or file.stem.upper() == "README")


def _name(path: str, label: str) -> str:
    name = path.removeprefix(f"{FOLDER}/").removesuffix(".toml")
    if path != path_of(name) or not NAME.fullmatch(name):
        raise SetupError(f"{label} is not named as a scar is: {path_of('NAME')}, with {NAME_RULE}. Rename or move it.")
    return name


def _mistake(details: ErrorDetails) -> str:
    key = str(details["loc"][0])
    match details["type"]:
        case "extra_forbidden":
            return f"unknown key {key}. {suggestion(key, _KEYS) or 'A scar has ' + ', '.join(_KEYS) + '.'}"
        case "missing":
            return f"{key} is missing. Add it."
        case "string_too_long":
            return f"{key} is over {details['ctx']['max_length']:,} characters. Shorten it."
    wanted = 'a list of 1 to 20 patterns, such as ["src/*.py"]' if key == "paths" else "some text in quotes"
    return f"{key} must be {wanted}."
