"""Loads the settings. Flags override the repository's `scarsd.toml`, which overrides the user's own file."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import plain_text, read_file
from scarsd.contracts.settings import Fleet, Settings
from scarsd.contracts.text import printable
from scarsd.settings.fleet import fleet_mistakes
from scarsd.settings.gate_mistakes import gate_mistakes
from scarsd.settings.mistakes import Mistake, command_mistakes, explain, model_mistakes, mutant_mistakes, suite_mistakes
from scarsd.settings.services import SECTIONS, service_mistakes, with_defaults
from scarsd.workspace.git.repository import Repository

FILE_NAME = "scarsd.toml"
_ADDRESSES = {**{section: {"kind", "url"} for section in SECTIONS}, "fleet": {"address"}}

_Table = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    sources: dict[str, str]  # The flag or file that set each dotted key. A key that is absent has its default.


def load(repo: Repository, flags: Mapping[str, object] = {}, *, at: str | None = None) -> Loaded:
    """Load the settings. `flags` go by dotted key, and `at` takes the repository's file from that commit."""
    merged: _Table = {}
    sources: dict[str, str] = {}
    for source, layer in (*_files(repo, at), *_flags(flags)):
        for section, entries in layer.items():
            sources[section] = source
            if isinstance(entries, dict) and entries.keys() & _ADDRESSES.get(section, set()):
                # This layer names another service, which must not inherit the last one's token or address.
                merged.pop(section, None)
                sources = {key: origin for key, origin in sources.items() if not key.startswith(f"{section}.")}
            if not isinstance(entries, dict):
                merged[section] = entries
            # A section that is no table stays as it is, to be refused below.
            elif isinstance(merged.setdefault(section, {}), dict):
                # Never deeper than this, or one file could point another's model, with its key, at a new address.
                merged[section].update(entries)
                sources.update({f"{section}.{key}": source for key in entries})
    try:
        settings = with_defaults(Settings.model_validate(merged))
    except ValidationError as error:
        raise _refusal(explain(error), sources) from None
    mistakes = [*model_mistakes(settings), *service_mistakes(settings), *gate_mistakes(settings)]
    mistakes += command_mistakes(settings)
    mistakes += mutant_mistakes(settings.mutants)
    if mistakes := [*mistakes, *suite_mistakes(settings.tests), *fleet_mistakes(settings.fleet)]:
        raise _refusal(mistakes, sources)
    return Loaded(settings, {key: source for key, source in sources.items() if "." in key})


def fleet_in_files(repo: Repository) -> Fleet:
    """Return `[fleet]`, or no fleet if the settings are broken. A command that needs them reports what is wrong."""
    try:
        return load(repo).settings.fleet
    except SetupError:
        return Fleet()


def user_file() -> Path:
    """Return the path of the settings that apply to all of this user's repositories."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (folder if folder.is_absolute() else Path.home() / ".config") / "scarsd" / FILE_NAME


def plain_indents(text: str) -> str:
    """Replace no-break spaces in indents. Text that is pasted from a web page has them, and TOML forbids them."""
    return re.sub("(?m)^[ \t\xa0]+", lambda indent: indent[0].replace("\xa0", " "), text)


def _files(repo: Repository, at: str | None) -> Iterator[tuple[str, _Table]]:
    paths = {str(user_file()): user_file()}
    if at is None:
        paths[FILE_NAME] = repo.root / FILE_NAME
    for name, path in paths.items():
        # A broken link is an error to report, not an absent file.
        if os.path.lexists(path):
            yield name, _parse(read_file(path, name), name)
    if at is not None and (content := repo.read(at, FILE_NAME)) is not None:
        name = f"{FILE_NAME} at {at[:12]}"
        yield name, _parse(plain_text(content, name), name)


def _flags(flags: Mapping[str, object]) -> Iterator[tuple[str, _Table]]:
    for dotted, value in flags.items():
        if value not in (None, [], ()):
            section, _, key = dotted.partition(".")
            yield f"--{key.replace('_', '-')}", {section: {key: value}}


def _parse(text: str, name: str) -> _Table:
    try:
        return tomllib.loads(plain_indents(text))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(printable(f"{name} is not valid TOML: {error}. {_syntax_remedy(text, str(error))}")) from None
    except (RecursionError, ValueError):
        raise SetupError(f"{name} has a value that is too long or nested too deeply. Remove it.") from None


def _syntax_remedy(text: str, error: str) -> str:
    """Suggest how to correct a line. The line itself is never shown, since it may hold a key."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("[\u2018\u2019\u201c\u201d\xa0\u200b]", line):
        return "That line has curly quotes or invisible spaces: type plain ones."
    if line.startswith("```"):
        return "Remove the Markdown fence around the settings."
    if "twice" in error or "overwrite" in error:
        return "Keep one of the two."
    if "\\" in line:
        return "Put text that has a backslash in single quotes."
    return 'Write each setting as key = "text", key = 3 or key = true, under its [section].'


def _refusal(mistakes: list[Mistake], sources: Mapping[str, str]) -> SetupError:
    lines = dict.fromkeys(
        f"{sources.get('.'.join(mistake.key[:2])) or sources[mistake.key[0]]}: {mistake.text}" for mistake in mistakes
    )
    return SetupError(printable("\n".join(list(lines)[:10])))
