"""Shows the sandbox the modules that Go and Cargo have downloaded, without the credentials that sit beside them."""

import os
import re
from pathlib import Path

from scarsd.workspace.sandbox.tool_settings import folder_from, read_text, read_toml, user_folder
from scarsd.workspace.sandbox.toolchains import Toolchains

_CARGO_SOURCE_TABLES = {"source", "registries", "registry", "net", "http", "alias", "term"}
_CREDENTIALS = re.compile(r"token|credential|://[^/\s]*@")


def add_go_modules(toolchains: Toolchains) -> None:
    written = read_text(folder_from("GOENV", user_folder("config") / "go/env"))  # By `go env -w`.
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", written)) | dict(os.environ)
    gopath = settings.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go"
    cache = Path(settings.get("GOMODCACHE") or Path(gopath, "pkg/mod"))
    if cache.is_absolute() and (cache / "cache/download").is_dir():
        # Not cache/vcs, whose clones may have a password in their remote's address.
        toolchains.paths |= {cache / "cache/download", *cache.glob("*.*")}
        toolchains.variables["GOMODCACHE"] = str(cache)
        toolchains.writable.append(cache)


def add_crates(toolchains: Toolchains) -> None:
    home = folder_from("CARGO_HOME", toolchains.variables.get("CARGO_HOME", "~/.cargo"))
    if home.is_absolute() and (downloaded := [*home.glob("registry"), *home.glob("git")]):
        toolchains.paths.update(downloaded)
        toolchains.variables["CARGO_HOME"] = str(home)
        toolchains.writable.append(home)
        # Crates from a mirror are filed under its name, which only the settings give.
        config = home / "config.toml"
        tables = read_toml(config).keys()
        if tables and tables <= _CARGO_SOURCE_TABLES and not _CREDENTIALS.search(read_text(config)):
            toolchains.paths.add(config)
