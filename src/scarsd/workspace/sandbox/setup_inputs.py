"""The files of a commit that decide what `tests.setup` installs."""

import posixpath
from collections.abc import Iterable

from scarsd.workspace.runners.command_line import mentions
from scarsd.workspace.runners.manifests import is_manifest

_LOCK_FILES = frozenset({"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "go.work.sum"})
_OTHERS = frozenset(
    {"Pipfile", "pylock.toml", "constraints.txt", "environment.yml", "environment.yaml", "uv.toml", "pixi.toml"}
    | {"pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", "bun.lockb", "deno.json", "go.work", "Gemfile"}
    | {"pom.xml", "composer.json", "mix.exs", "libs.versions.toml", "rust-toolchain.toml", "Package.swift"}
    | {".python-version", ".nvmrc", ".tool-versions"}
)
_SUFFIXES = (".whl", ".gemspec", ".gradle", ".gradle.kts", ".csproj")
_READ_BY = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "tox": ("tox.ini",), "nox": ("noxfile.py",)}


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in _LOCK_FILES or path.endswith(".lock")


def setup_inputs(command: str, files: Iterable[str]) -> list[str]:
    """Manifests, lock files, and any file that the command names."""
    words = mentions(command)
    # By name alone, since the command may change folder first.
    names = {*_OTHERS, *map(posixpath.basename, words), *(name for word in words for name in _READ_BY.get(word, ()))}
    return [
        path
        for path in files
        if posixpath.basename(path) in names or path.endswith(_SUFFIXES) or is_lock_file(path) or is_manifest(path)
    ]
