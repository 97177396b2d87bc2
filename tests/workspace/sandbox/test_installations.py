import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.runs.probe import probe
from scarsd.workspace.sandbox import installations
from scarsd.workspace.sandbox.installations import setup_inputs
from scarsd.workspace.sandbox.shell import Shell
from tests.support.programs import need
from tests.support.repos import Repo, environment, write_files
from tests.support.shells import open_shell, output

# Each run leaves a stamp of its own.
INSTALL = (
    "! grep missing requirements.txt && mkdir node_modules && cp requirements.txt node_modules/installed "
    "&& date +%N%s > node_modules/stamp"
)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"requirements.txt": "one\n", "src/a.py": "", "uv.lock": "one\n"})


def setup(command=INSTALL):
    return settings.Tests(setup=command)


def seen(repo, command, commit=None, **options):
    with open_shell(repo, commit, **{"tests": setup(), **options}) as shell:
        return output(shell, command)


def test_it_runs_again_only_when_a_manifest_changes(repo, backend):
    first = seen(repo, "cat node_modules/stamp; rm node_modules/stamp", backend=backend)
    assert first.isdigit()
    assert seen(repo, "cat node_modules/stamp", repo.commit({"src/a.py": "1"}), backend=backend) == first
    assert seen(repo, "cat node_modules/installed", repo.commit({"requirements.txt": "two"}), backend=backend) == "two"
    assert seen(repo, "cat node_modules/stamp", backend=backend) == first
    assert not (repo.root / "node_modules").exists()


def test_shells_that_start_together_share_one_run(repo):
    with ThreadPoolExecutor() as pool:
        (stamp,) = set(pool.map(lambda _: seen(repo, "cat node_modules/stamp"), range(3)))
    assert stamp.isdigit()


def test_a_worker_that_edits_a_manifest_gets_the_dependency_and_the_lock_file(repo, backend):
    need("bwrap")
    options = environment(setup(f"{INSTALL} && cp requirements.txt uv.lock && touch src/_version.py"), backend=backend)
    with lease(repo.repository, repo.base) as checkout:
        with Shell(repo.repository, checkout, options) as shell:
            shell.write_file("requirements.txt", b"missing\n")
            failed = shell.run("cat node_modules/installed; echo two > requirements.txt", 30)
            assert failed.obstacle.startswith("tests.setup exited with status 1")
            assert failed.output.endswith("missing]\none\n")
            assert output(shell, "cat node_modules/installed uv.lock").endswith("updated uv.lock]\ntwo\ntwo")
            assert output(shell, "ls src") == "_version.py\na.py"
        changes = repo.repository.changes(repo.base, checkout.snapshot())
    assert [change.path for change in changes] == ["requirements.txt", "uv.lock"]


def test_a_first_go_sum_joins_the_change_and_a_lock_file_that_the_project_does_not_keep_stays_out(repo):
    need("bwrap")
    options = environment(setup("touch Cargo.lock; ! grep two requirements.txt > sums || mv sums go.sum"))
    with lease(repo.repository, repo.base) as checkout, Shell(repo.repository, checkout, options) as shell:
        for version in (b"two 1\n", b"two 2\n"):
            shell.write_file("requirements.txt", version)
            assert "updated go.sum" in shell.keep_installed()
        tree = checkout.snapshot()
    assert [change.path for change in repo.repository.changes(repo.base, tree)] == ["go.sum", "requirements.txt"]
    assert repo.repository.read(tree, "go.sum") == b"two 2\n"


def test_it_sees_no_key_home_or_shared_file_but_starts_from_a_shared_environment(repo, tmp_path, monkeypatch):
    write_files(tmp_path, {"home/.netrc": "canary", "project/.env": "canary", "project/node_modules/old": "mine"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MADE_UP_KEY", "canary")
    tests = setup(f"(env; cat .env {tmp_path}/home/.netrc node_modules/old) > node_modules/saw 2>&1; true")
    saw = seen(repo, "cat node_modules/saw", tests=tests, share=[".env", "node_modules"])
    assert saw.endswith("mine")
    assert "canary" not in saw
    assert not (repo.root / "node_modules/saw").exists()


def test_what_it_leaves_in_the_home_folder_and_the_checkout_is_shared(repo, backend):
    tests = setup(
        "mkdir -p ~/go/mod dist && echo module > ~/go/mod/a && echo built > dist/a && ln -s $PWD/src ~/go/src"
    )
    for _ in range(2):
        assert seen(repo, "cat ~/go/mod/a dist/a ~/go/src/a.py; rm -r dist", tests=tests, backend=backend) == (
            "module\nbuilt"
        )


def test_it_never_hides_a_file_of_the_candidate(repo, backend):
    tests = setup("mkdir made && cd made && touch $(seq 300)")
    assert seen(repo, "ls made | wc -l", tests=tests, backend=backend) == "300"
    assert seen(repo, "ls made", repo.commit({"made/own": ""}), tests=tests, backend=backend) == "own"


def test_links_that_it_leaves_show_nothing_of_the_host(repo, tmp_path):
    write_files(tmp_path, {"host/bin/file": "canary"})
    host = tmp_path / "host"
    tests = setup(f"ln -s {host} node_modules; mkdir .venv; mkfifo pipe; echo home = {host}/bin > .venv/pyvenv.cfg")
    saw = seen(repo, f"cat node_modules/bin/file {host}/bin/file", tests=tests)
    assert saw.count("No such file") == 2


def test_only_the_latest_and_those_in_use_are_kept(repo, monkeypatch):
    monkeypatch.setattr(installations, "_KEPT", 1)
    with open_shell(repo, tests=setup()) as shell:
        shell.run(":", 30)
        for name in ("two", "three"):
            seen(repo, ":", repo.commit({"requirements.txt": name}))
        assert output(shell, "cat node_modules/installed") == "one"
    kept = (repo.repository.state.cache / "setups").glob("*/checkout/node_modules/installed")
    assert sorted(file.read_text() for file in kept) == ["one\n", "three"]


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        (setup("echo no such package; exit 3"), r"(?s)exited with status 3.*no such package.*tests\.env"),
        (settings.Tests(setup="sleep 30", timeout_s=0.2), "did not finish in 0.2 s"),
    ],
)
def test_a_failure_on_the_base_is_refused_with_its_output(repo, tests, message):
    need("bwrap")
    with pytest.raises(SetupError, match=message):
        probe(repo.repository, environment(tests), repo.base)
    assert not [name for name in os.listdir(repo.repository.state.cache / "setups") if "." not in name]  # noqa: PTH208


def test_its_inputs_are_manifests_lock_files_and_what_it_names():
    inputs = ["web/package.json", "web/yarn.lock", "requirements/dev.txt", "go.sum", "ci/install.sh", "Makefile"]
    assert setup_inputs("cd ci && sh install.sh && make deps", [*inputs, "ci/other.sh", "src/a.py"]) == inputs
