"""Finds what a team wrote for coding agents: at the top of its repository, and above the files concerned."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from scarsd.contracts.decoding import written_text
from scarsd.contracts.text import clipped
from scarsd.workspace.git.repository import Repository

_FILE_LIMIT = 24_000
_TOTAL_LIMIT = 48_000
# In each folder, the second group is read only where there is no AGENTS.md.
_NAMES = (("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"))


@dataclass
class AgentFiles:
    given: dict[str, str] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)


def agent_files(repo: Repository, base: str, concerned: Collection[str]) -> AgentFiles:
    """Read them from the base, where no job can have changed them. The outermost come first."""
    folders = {PurePosixPath(), *(folder for path in concerned for folder in PurePosixPath(path).parents)}
    found, room = AgentFiles(), _TOTAL_LIMIT
    # On macOS and Windows, agents read `claude.md` too. Where a folder has both, the capitals come last and win.
    files = {_any_case(PurePosixPath(path)): path for path in reversed(repo.files(base)) if path[-3:].lower() == ".md"}
    for folder in sorted(folders, key=lambda folder: (len(folder.parts), folder)):
        for path, text in _in_folder(repo, base, folder, files).items():
            if text in found.given.values():  # One is often a link to another, or a copy.
                continue
            if len(text) <= room:
                found.given[path], room = text, room - len(text)
            else:
                found.cut.append(path)
    return found


def _in_folder(
    repo: Repository, base: str, folder: PurePosixPath, files: Mapping[PurePosixPath, str]
) -> dict[str, str]:
    for names in _NAMES:
        paths = [path for name in names if (path := files.get(_any_case(folder / name))) and "\n" not in path]
        texts = {path: written_text(repo.read_through_links(base, path) or b"", path) for path in paths}
        if written := {path: clipped(text, _FILE_LIMIT) for path, text in texts.items() if text.strip()}:
            return written
    return {}


def _any_case(path: PurePosixPath) -> PurePosixPath:
    return path.with_name(path.name.lower())
