"""Reads where the user's tools keep their files, from the variables and settings that the tools themselves read."""

import os
import sys
import tomllib
from pathlib import Path
from typing import Any

from scarsd.contracts.decoding import decode

# The variable that moves each of the user's folders, and its default on Linux and on macOS.
_USER_FOLDERS = {
    "cache": ("XDG_CACHE_HOME", ".cache", "Library/Caches"),
    "config": ("XDG_CONFIG_HOME", ".config", "Library/Application Support"),
    "data": ("XDG_DATA_HOME", ".local/share", "Library/Application Support"),
}


def folder_from(variable: str, default: str | Path) -> Path:
    """Return the folder that an environment variable names, or else the default."""
    return Path(os.path.expanduser(os.environ.get(variable) or default))  # noqa: PTH111 (Path's raises on ~nobody)


def user_folder(kind: str) -> Path:
    variable, linux, macos = _USER_FOLDERS[kind]
    return Path.home() / macos if sys.platform == "darwin" else folder_from(variable, Path.home() / linux)


def read_text(file: Path) -> str:
    """Return a file's text, which is empty if it cannot be read."""
    return decode(file.read_bytes()).text if os.access(file, os.R_OK) and file.is_file() else ""


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError:
        return {}  # The tool itself reports this, and it may have nothing to do with the project.
