import os
import shutil
from pathlib import Path

import pytest

from scarsd.contracts import settings
from scarsd.workspace.sandbox.activation import activated_path
from scarsd.workspace.sandbox.python_environments import _path_hash
from tests.support.repos import Repo
from tests.support.shells import open_shell, output

SYSTEM = "/usr/local/bin:/usr/bin:/bin"
PLACES = {
    "poetry": ".cache/pypoetry/virtualenvs/shop-{project}-py3.12",
    "hatch": ".local/share/hatch/env/virtual/shop/{project}/hatch-test.py3.12",
    "pipenv": ".local/share/virtualenvs/shop-{pipfile}",
    "conda": "miniforge/envs/shop-dev",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", SYSTEM)
    return tmp_path / "home"


@pytest.fixture
def repo(tmp_path, home):
    return Repo(tmp_path / "shop", {"pyproject.toml": "# pytest\n", "environment.yml": "name: shop-dev\n"})


def program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def make_environment(repo, home, place, package="pytest"):
    prefix = home / place.format(project=_path_hash(repo.root), pipfile=_path_hash(repo.root / "Pipfile"))
    (prefix / "lib/python3.12/site-packages" / package).mkdir(parents=True)
    return program(prefix / "bin/python")


def found(repo, name, **tests):
    path = shutil.which(name, path=activated_path(repo.repository, settings.Tests(**tests)))
    return path and Path(path)


@pytest.mark.parametrize("tool", PLACES)
def test_the_environment_that_a_tool_keeps_for_the_project_comes_first(repo, home, tool):
    python = make_environment(repo, home, PLACES[tool])
    make_environment(repo, home, ".cache/pypoetry/virtualenvs/shop-AAAAAAAA-py3.12")
    make_environment(repo, home, ".cache/pypoetry/virtualenvs/shop-{project}-py3.13", package="pip")
    (home / ".conda").mkdir()
    (home / ".conda/environments.txt").write_text(f"{home}/miniforge\n{home}/{PLACES['conda']}\n")
    assert found(repo, "python") == python


def test_an_environment_that_the_user_chose_is_kept(repo, home, monkeypatch):
    python = make_environment(repo, home, PLACES["poetry"])
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert found(repo, "python") == python
    assert found(repo, "python", setup="uv sync") != python
    monkeypatch.setenv("VIRTUAL_ENV", "/elsewhere")
    assert found(repo, "python") != python


def test_a_shim_gives_way_to_the_program_behind_it_in_the_sandbox(repo, home, monkeypatch):
    node = program(home / ".asdf/installs/nodejs/20.1.0/bin/node", "echo twenty")
    program(home / ".asdf/shims/node", 'exec asdf exec node "$@"')
    program(home / ".asdf/bin/asdf", f'test -f ~/.tool-versions && test "$*" = "which node" && echo {node}')
    (home / ".tool-versions").write_text("nodejs 20.1.0\n")
    monkeypatch.setenv("PATH", f"{home}/.asdf/shims:{SYSTEM}")
    with open_shell(repo, path=activated_path(repo.repository, settings.Tests())) as shell:
        assert output(shell, "node") == "twenty"


@pytest.mark.parametrize(("wanted", "version"), [("20", "v20.11.0"), ("v2 # old", "v2.0.0"), ("lts/*", "v20.9.0")])
def test_nvmrc_chooses_among_the_installed_versions(repo, home, wanted, version):
    for each in ("v2.0.0", "v20.9.0", "v20.11.0", "v22.1.0"):
        program(home / ".nvm/versions/node" / each / "bin/node")
    repo.write({".nvmrc": wanted, home / ".nvm/alias/lts/*": "lts/iron\n", home / ".nvm/alias/lts/iron": "v20.9.0\n"})
    assert found(repo, "node") == home / ".nvm/versions/node" / version / "bin/node"
