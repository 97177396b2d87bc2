import subprocess
import sys
from pathlib import Path

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.probe import probe
from scarsd.workspace.sandbox.backends import bubblewrap
from tests.support.repos import PATH, Repo, environment, write_files
from tests.support.shells import open_shell, output, shell_in

SHOW = "python -c 'import shop; print(shop.N)'"
FINDER = "import sys\nMAPPING = {{'shop': '{}'}}\nsys.path.append(MAPPING['shop'])\n"
STYLES = {
    "path file": lambda src: {"_shop.pth": f"{src}\n"},
    "relative path file": lambda _: {"easy-install.pth": "../../../../src\n"},
    "finder": lambda src: {
        "__editable__.shop-1.pth": "import __editable___shop_1_finder\n",
        "__editable___shop_1_finder.py": FINDER.format(src),
    },
}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "my café", {"src/shop.py": "N = 'candidate'\n"})
    repo.write({"src/shop.py": "N = 'unsaved'\n"})
    (tmp_path / "alias").symlink_to(repo.root)
    return repo


def install(venv, files):
    site = venv / f"lib/python3.{sys.version_info[1]}/site-packages"
    write_files(site, files)
    base = sys._base_executable
    write_files(venv, {"pyvenv.cfg": f"home = {base.rpartition('/')[0]}\n", "bin/activate": ""})
    (venv / "bin/python").symlink_to(base)
    # This also leaves bytecode that names the user's checkout.
    shown = subprocess.run(
        f"{venv.name}/bin/{SHOW}", shell=True, cwd=venv.parent, env={"LANG": "C.UTF-8"}, capture_output=True
    )
    assert shown.stdout == b"unsaved\n", shown.stderr


@pytest.mark.parametrize("style", STYLES)
def test_an_install_made_through_a_link_imports_the_candidate(repo, backend, tmp_path, style):
    install(repo.root / ".venv", STYLES[style](tmp_path / "alias/src"))
    with open_shell(repo, backend=backend, share=[".venv"]) as shell:
        assert output(shell, f".venv/bin/{SHOW}") == "candidate"


def test_a_worktree_that_uses_the_main_checkouts_venv_imports_the_candidate(repo, backend, tmp_path):
    install(repo.root / ".venv", STYLES["finder"](repo.root / "src"))
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    (tmp_path / "linked/.venv").symlink_to(repo.root / ".venv")
    with shell_in(Repository.discover(tmp_path / "linked"), repo.base, backend=backend, share=[".venv"]) as shell:
        assert output(shell, f".venv/bin/{SHOW}") == "candidate"


def test_an_outside_venv_that_the_command_names_imports_the_candidate_or_is_refused(repo, tmp_path):
    install(tmp_path / "venv", STYLES["finder"](tmp_path / "alias/src"))
    tests = settings.Tests(command=f"{tmp_path}/venv/bin/{SHOW}")
    with open_shell(repo, tests=tests, read=[str(tmp_path / "venv")]) as shell:
        assert output(shell, tests.command) == "candidate"
    with pytest.raises(SetupError, match=r"finder\.py points at your checkout"):
        probe(repo.repository, environment(tests, backend="none"))


def test_an_active_venv_outside_the_checkout_imports_the_candidate(repo, backend, tmp_path):
    install(tmp_path / "venv", STYLES["path file"](repo.root / "src"))
    script = tmp_path / "venv/bin/show"
    script.write_text(f"#!{tmp_path}/venv/bin/python\nimport shop\nprint(shop.N)\n")
    script.chmod(0o755)
    with open_shell(repo, backend=backend, path=f"{tmp_path}/venv/bin:{PATH}") as shell:
        assert output(shell, f"{SHOW}; show").split() == ["candidate", "candidate"]


def test_a_command_that_names_the_checkout_gets_the_candidate(repo, backend):
    with open_shell(repo, backend=backend) as shell:
        assert output(shell, f"cat '{repo.root}/src/shop.py' '{shell.workdir}/src/shop.py'").count("candidate") == 2


def test_without_a_sandbox_links_in_node_modules_are_turned_or_out_of_reach(repo, tmp_path):
    (repo.root / "node_modules/@app").mkdir(parents=True)
    (tmp_path / "global").symlink_to(repo.root / "src")
    for name, target in {"a": "../../src", "b": tmp_path / "alias/src", "c": "../../../global"}.items():
        (repo.root / "node_modules/@app" / name).symlink_to(target)
    with open_shell(repo, backend="none", share=["node_modules"]) as shell:
        assert output(shell, "cat node_modules/@app/*/shop.py").count("candidate") == 3
    with open_shell(repo, backend="none") as shell:
        assert not Path(shell.workdir).is_relative_to(repo.root)  # Node would search the folders above.


def test_node_modules_is_writable_without_overlays(repo, monkeypatch):
    repo.write({"node_modules/a/index.js": ""})
    monkeypatch.setattr(bubblewrap, "_has_overlays", lambda *_: False)
    with open_shell(repo, share=["node_modules"]) as shell:
        assert output(shell, "mkdir node_modules/.vite-temp && ls -A node_modules") == ".vite-temp\na"
    assert not (repo.root / "node_modules/.vite-temp").exists()
