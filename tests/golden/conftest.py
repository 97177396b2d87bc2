import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def name():
    """The archive for a test that is not parametrized by it."""
    return "repaired"


@pytest.fixture
def ticket(name, tmp_path, monkeypatch):
    """The record's ticket. The current folder is its repository, and the rest of the archive is in the one above."""
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.tar.xz"), tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(tmp_path / "repo")
    return json.loads((tmp_path / "status.json").read_text())["ticket"]
