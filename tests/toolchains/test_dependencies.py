"""`tests.setup` and editable installs, with real pip and npm. The only package index is the test's own, on loopback."""

import functools
import json
import subprocess
import sys
import sysconfig
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.demo.scripted import call, write
from scarsd.workspace.runs.probe import probe
from tests.support import library
from tests.support.programs import need
from tests.support.project import QUICK_PYTEST
from tests.support.repos import Repo, environment
from tests.support.shells import open_shell, output

# A new environment borrows pip, pytest and the build backends from this one, so that nothing else is downloaded.
BORROW = f"echo {sysconfig.get_path('purelib')} > .venv/lib/python3.{sys.version_info[1]}/site-packages/0.pth"
NEW_VENV = f"python -m venv --without-pip .venv && {BORROW}"
PIP = ".venv/bin/python -m pip --isolated --disable-pip-version-check install -q"
OFFLINE = f"{PIP} --no-index --no-build-isolation --no-deps"
HATCH = '[build-system]\nbuild-backend = "hatchling.build"\nrequires = []\n[project]\nname = "shop"\nversion = "1"\n'
SETUPTOOLS = HATCH.replace("hatchling.build", "setuptools.build_meta")
STYLES = {
    "hatchling's path file": (HATCH, ""),
    "hatchling's hook": (HATCH + "[tool.hatch.build]\ndev-mode-exact = true\n", ""),
    "setuptools' path file": (SETUPTOOLS, ""),
    "setuptools' finder": (SETUPTOOLS + '[tool.setuptools]\npackages = ["shop"]\npackage-dir.shop = "src/shop"\n', ""),
    "setuptools' link tree": (SETUPTOOLS, "--config-settings editable_mode=strict"),
}
SHOW = ".venv/bin/python -c 'import shop; print(shop.N)'"


@pytest.fixture
def index(tmp_path):
    """Serves one package, `rates`, and notes each path that is asked for."""
    folder = tmp_path / "index/rates"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "rates-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("rates.py", "FREE_DAYS = 1\n")
        wheel.writestr("rates-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: rates\nVersion: 1.0\n")
        wheel.writestr("rates-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("rates-1.0.dist-info/RECORD", "")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_ticket_that_needs_a_new_dependency_is_delivered_and_lists_it(new_project, index):
    url, asked = index
    project = new_project({**library.FILES, "requirements.txt": ""})
    project.configure(tests={**QUICK_PYTEST, "setup": f"{NEW_VENV} && {PIP} --index-url {url} -r requirements.txt"})
    source = "import rates\n" + library.SOURCE.replace("< 2", "< rates.FREE_DAYS")
    attempt = call("bash", command="python -c 'import rates; print(rates.FREE_DAYS + 41)'")
    project.script.update(library.honest())
    project.script["fix"] = [
        library.fix(source, write("requirements.txt", "ratse\n")),
        library.fix(source, write("requirements.txt", "rates\n"), attempt),
    ]

    summary = project.run().ends("delivered").json

    assert summary["notes"]["new_dependencies"] == ["rates (requirements.txt)"]
    assert "No matching distribution found for ratse" in project.briefs("fix")[-1]
    assert "tests.setup ran again]\n42" in project.server.requests_for("fix")[-1].text
    assert sum(path.endswith(".whl") for path in asked) == 1
    assert project.git("diff", "--name-only", "main", "scarsd/T-1").split() == [
        "library/loans.py",
        "requirements.txt",
        "tests/test_late.py",
    ]
    assert not project.git("status", "--porcelain", "--ignored")


def shop(folder, pyproject):
    return Repo(folder / "my shop", {"pyproject.toml": pyproject, "src/shop/__init__.py": "N = 'base'\n"})


@pytest.mark.parametrize("style", STYLES)
def test_the_users_editable_install_imports_the_candidate(tmp_path, style):
    pyproject, flags = STYLES[style]
    repo = shop(tmp_path, pyproject)
    env = {"PATH": environment().path, "HOME": str(tmp_path)}
    subprocess.run(f"{NEW_VENV} && {OFFLINE} {flags} -e .", shell=True, cwd=repo.root, env=env, check=True)
    repo.write({"src/shop/__init__.py": "N = 'unsaved'\n"})
    assert subprocess.check_output(SHOW, shell=True, cwd=repo.root, env=env) == b"unsaved\n"
    for backend in ("bubblewrap", "none"):
        with open_shell(repo, backend=backend, share=[".venv"]) as shell:
            assert output(shell, f"echo \"N = 'candidate'\" > src/shop/__init__.py; {SHOW}") == "candidate"


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_an_editable_install_by_setup_follows_each_checkout_and_a_copy_is_refused(tmp_path, backend):
    repo = shop(tmp_path, HATCH)
    options = {"tests": settings.Tests(setup=f"{NEW_VENV} && {OFFLINE} -e ."), "backend": backend}
    later = repo.commit({"src/shop/__init__.py": "N = 'later'\n"})
    with open_shell(repo, **options) as first, open_shell(repo, later, **options) as second:
        assert (output(first, SHOW), output(second, SHOW)) == ("base", "later")
    with pytest.raises(SetupError, match="installed a copy of shop"):
        probe(repo.repository, environment(settings.Tests(setup=f"{NEW_VENV} && {OFFLINE} ."), backend=backend), later)


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_npm_workspace_links_lead_to_the_candidate(tmp_path, backend):
    path = f"{need('npm').rpartition('/')[0]}:/usr/bin:/bin"
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "packages/fees/package.json": json.dumps({"name": "@shop/fees", "version": "1.0.0"}),
        "packages/fees/index.js": "module.exports = 'base'",
    }
    repo, install = Repo(tmp_path / "shop", files), "npm install --offline --no-audit --no-fund --no-update-notifier"
    subprocess.run(install, shell=True, cwd=repo.root, env={"PATH": path, "HOME": str(tmp_path)}, check=True)
    later = repo.commit({"packages/fees/index.js": "module.exports = 'later'"})
    repo.write({"packages/fees/index.js": "module.exports = 'unsaved'"})
    for options in ({"share": ["node_modules"]}, {"tests": settings.Tests(setup=install)}):
        for commit, expected in ((repo.base, "base"), (later, "later")):
            with open_shell(repo, commit, backend=backend, path=path, **options) as shell:
                assert output(shell, "node -p 'require(\"@shop/fees\")'") == expected
