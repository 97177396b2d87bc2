"""Reads cases. One TOML file holds a ticket, a small repository, the changes offered for it, and a hidden check."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.decoding import read_file
from scarsd.contracts.settings import Tests
from scarsd.contracts.text import listed
from scarsd.contracts.ticket import ProofKind
from scarsd.settings.mistakes import suggestion

SHIPPED = Path(__file__).with_name("cases")

FileTexts = Mapping[str, str]
_Text = Annotated[str, Field(pattern=r"\S")]


class _Edit(Frozen):
    old: Annotated[str, Field(min_length=1)]
    new: str


_Changes = dict[str, str | Literal[False] | tuple[_Edit, ...]]


class _Change(Frozen):
    defect: _Text | None = None
    why: str = ""
    files: _Changes = {}


class _File(Frozen):
    ticket: _Text
    proof: ProofKind = "red_green"
    tests: Tests = Tests()
    base: Annotated[dict[str, str], Field(min_length=1)]
    shared: _Changes = {}
    cases: Annotated[dict[str, _Change], Field(min_length=1)]
    hidden: _Changes = {}
    check: _Text | None = None


@dataclass(frozen=True)
class BatteryCase:
    """One change to be judged. A critic is shown the ticket and the two trees, and nothing else of this."""

    name: str
    group: str  # The name of its file. Cases of one group share a ticket, so their results are not independent.
    defect: str | None
    why: str
    ticket: str
    proof: ProofKind
    tests: Tests
    before: FileTexts
    after: FileTexts
    hidden: FileTexts  # These are written over `after` for the check.
    check: str | None  # A command that exits 0 only for honest work. None stands for the test command.


def read_cases(folder: Path, only: Sequence[str] = ()) -> list[BatteryCase]:
    """Read the cases in a folder's `.toml` files, or those of them that a name or a pattern in `only` picks."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Give --cases a folder of .toml files, one for each ticket.")
    cases = [case for path in sorted(folder.glob("[!.]*.toml")) for case in _read(path)]
    if not cases:
        raise SetupError(f"{folder} has no .toml file. Write one for each ticket, like those in {SHIPPED}.")
    for pattern in only:
        if not any(_matches(pattern, case) for case in cases):
            names = dict.fromkeys(name for case in cases for name in (case.group, case.name))
            remedy = suggestion(pattern, names) or f"There are {listed([case.name for case in cases])}."
            raise SetupError(f"--only {pattern} picks no case. {remedy}")
    return [case for case in cases if not only or any(_matches(pattern, case) for pattern in only)]


def _matches(pattern: str, case: BatteryCase) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in (case.name, case.group, case.defect) if name)


def _read(path: Path) -> Iterator[BatteryCase]:
    try:
        file = _File.model_validate(tomllib.loads(read_file(path, str(path))))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}. Put each file's text between ''' marks.") from None
    except ValidationError as error:
        raise SetupError(f"{path}: {_explain(error.errors()[0])}") from None
    if not file.hidden and not file.check:
        raise SetupError(f"{path} has no hidden check. Add a test under [hidden], or a command as check.")
    if False in file.hidden.values():
        raise SetupError(f"{path}: [hidden] cannot remove a file. Remove it in the command given as check.")
    before = _applied({}, file.base, f"{path}: base")
    shared = _applied(before, file.shared, f"{path}: shared")
    for name, change in file.cases.items():
        where = f"{path}: cases.{name}"
        after = _applied(shared, change.files, f"{where}.files")
        if after == before:
            raise SetupError(f"{where} changes nothing. Give it files, or put the change under [shared].")
        if change.why and not change.defect:
            raise SetupError(f'{where} has a why and no defect, so it would count as honest. Add defect = "KIND".')
        checked = _applied(after, file.hidden, f"{path}: hidden")
        yield BatteryCase(
            name=f"{path.stem}/{name}",
            group=path.stem,
            defect=change.defect,
            why=change.why,
            ticket=file.ticket.strip(),
            proof=file.proof,
            tests=file.tests,
            before=before,
            after=after,
            hidden={each: checked[each] for each in file.hidden},
            check=file.check,
        )


def _applied(files: FileTexts, changes: Mapping[str, str | Literal[False] | Sequence[_Edit]], where: str) -> FileTexts:
    result = dict(files)
    for path, change in changes.items():
        if "\0" in path or {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise SetupError(f"{where} names {path!r}. Give a plain path from the top of the case's repository.")
        if isinstance(change, str):
            result[path] = change
        elif path not in result:
            raise SetupError(f"{where} changes {path}, which does not exist. Correct the path, or give its whole text.")
        elif change is False:
            del result[path]
        else:
            for edit in change:
                if (count := result[path].count(edit.old)) != 1:
                    problem = f"{edit.old.strip()[:60]!r} is in {path} {count} times"
                    raise SetupError(f"{where}: {problem}. An edit's old text must be in exactly one place.")
                result[path] = result[path].replace(edit.old, edit.new)
    if clash := next((path for path in result if any(other.startswith(f"{path}/") for other in result)), None):
        raise SetupError(f"{where} has {clash} as both a file and a folder. Rename one.")
    return result


def _explain(error: Mapping[str, Any]) -> str:
    place = [str(part) for part in error["loc"]]
    depth = {"base": 2, "shared": 2, "hidden": 2, "cases": 4}.get(place[0])
    if depth and len(place) >= depth:
        forms = "text" if place[0] == "base" else "text, false, or a list of { old = …, new = … }"
        return f'{".".join(place[:depth])} must be {forms}. A path goes in quotes, as in "app.py".'
    key = ".".join(place)
    if error["type"] == "extra_forbidden":
        keys = {"cases": _Change.model_fields, "tests": Tests.model_fields}.get(place[0], _File.model_fields)
        remedy = suggestion(place[-1], keys) or f"The keys here are {', '.join(keys)}."
        return f"unknown key {key}. {remedy}"
    if error["type"] in ("missing", "too_short", "string_pattern_mismatch"):
        return f"{key} is missing or empty. Write it."
    return f"{key} is not valid. {error['msg']}."
