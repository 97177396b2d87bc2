"""What the programs on a PATH need in order to run, and no more: a toolchain often sits beside credentials."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_SYSTEM_PROGRAMS = {Path("/usr/bin"), Path("/usr/sbin"), Path("/bin"), Path("/sbin")}
_PROGRAM_FOLDERS = {"bin", "sbin", "shims", "condabin"}
_COMMON_PARTS = ("bin", "lib", "lib64", "libexec", "include")
# A prefix that holds the key is that kind of installation, and needs these parts too.
_PARTS = {
    "pyvenv.cfg": ("pyvenv.cfg", "share"),
    "conda-meta": ("conda-meta", "share", "ssl", "etc/conda", "*-conda-linux-gnu"),
    "shims": ("shims", "versions", "version", "installs", "plugins", "*env.d"),  # pyenv, rbenv, asdf and their kin
    "pkg/tool": ("pkg", "src", "VERSION", "go.env"),  # Go
    "lib/modules": ("conf", "jmods", "release"),  # a JDK
    "bin/m2.conf": ("boot", "conf/logging"),  # Maven
    "bin/rustup": ("registry", "git"),
}
_MANAGER_ROOTS = {"pyenv": "PYENV_ROOT", "rbenv": "RBENV_ROOT", "nodenv": "NODENV_ROOT", "goenv": "GOENV_ROOT"}


@dataclass
class Toolchains:
    paths: set[Path] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)
    """For tools that would look for themselves under HOME, which is a private one."""
    writable: list[Path] = field(default_factory=list)
    """Folders in which a tool takes locks even when it only reads."""
    _seen: set[Path] = field(default_factory=set)

    def _add_programs(self, folder: Path) -> None:
        if folder in self._seen or not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
            return
        self._seen.add(folder)
        if folder.resolve() in _SYSTEM_PROGRAMS or _is_personal(folder):
            return
        self.paths.add(folder)
        self._add_programs(folder.resolve())
        if folder.name in _PROGRAM_FOLDERS and not _is_personal(folder.parent):
            self._add_prefix(folder.parent)
        for link in [Path(entry.path) for entry in os.scandir(folder) if entry.is_symlink()]:
            self._follow(link)

    def _follow(self, link: Path) -> None:
        """Add each step from a link to the program that it stands for."""
        if not os.access(link, os.X_OK) or not link.is_file():
            return
        while link.is_symlink():
            link = Path(os.path.normpath(link.parent.resolve() / link.readlink()))
            if link.parent.name in _PROGRAM_FOLDERS:
                self._add_programs(link.parent)
            else:
                self.paths.add(link)

    def _add_prefix(self, prefix: Path) -> None:
        extra = [part for marker, parts in _PARTS.items() if os.access(prefix / marker, os.F_OK) for part in parts]
        self.paths.update(path for part in (*_COMMON_PARTS, *extra) for path in prefix.glob(part))
        if "pyvenv.cfg" in extra:
            for line in (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines():
                key, _, value = line.partition("=")
                if key.strip() == "home":
                    self._add_programs(Path(value.strip()))
        if "shims" in extra:
            self.variables |= {name: str(prefix) for tool, name in _MANAGER_ROOTS.items() if tool in prefix.name}
        if "registry" in extra:
            rustup = Path(os.environ.get("RUSTUP_HOME") or prefix.with_name(prefix.name.replace("cargo", "rustup")))
            self.paths.update(path for part in ("toolchains", "settings.toml") for path in rustup.glob(part))
            self.variables |= {"RUSTUP_HOME": str(rustup), "CARGO_HOME": str(prefix)}
            self.writable += [rustup, prefix]
        if prefix.name == ".local" and any(prefix.glob("lib/python*")):
            self.variables["PYTHONUSERBASE"] = str(prefix)


def find_toolchains(program_folders: Iterable[Path]) -> Toolchains:
    toolchains = Toolchains()
    for folder in program_folders:
        toolchains._add_programs(folder)
    return toolchains


def path_folders(path: str) -> list[Path]:
    """Return the absolute entries of a PATH. A relative one means the checkout."""
    return [Path(os.path.normpath(entry)) for entry in path.split(os.pathsep) if entry.startswith("/")]


def _is_personal(folder: Path) -> bool:
    """Return whether a folder holds far more than a toolchain."""
    return Path.home().resolve().is_relative_to(folder.resolve()) or folder == Path("/tmp")
