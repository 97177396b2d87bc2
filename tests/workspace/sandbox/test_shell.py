import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.probe import probe
from scarsd.workspace.sandbox.backends import bubblewrap
from scarsd.workspace.sandbox.shell import Cancelled, Shell
from tests.support.programs import need
from tests.support.repos import PATH, Repo, environment, write_files
from tests.support.shells import open_shell, output


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"src/shop.py": "N = 1\n", ".gitignore": ".venv\n"})


@pytest.fixture
def shell(repo, backend):
    with open_shell(repo, backend=backend) as shell:
        yield shell


@pytest.fixture
def nap():
    """A `sleep` that no other test runs."""
    return f"sleep 600.{int.from_bytes(os.urandom(4))}"


def running(command):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command.split()]


def write_programs(folder, programs):
    write_files(folder, {name: f"#!/bin/sh\n{script}\n" for name, script in programs.items()})
    for name in programs:
        (folder / name).chmod(0o755)


def make_venv(folder, source):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "editable.pth").write_text(f"{source}\n")
    write_files(folder, {"bin/show": f"#!{folder}/bin/python\nimport shop; print(shop.N)\n"})
    (folder / "bin/show").chmod(0o755)


def test_a_command_gives_its_status_and_both_streams(shell):
    result = shell.run("cat; echo err >&2; pwd; exit 3", 30, stdin=b"in\n")
    assert (result.exit_code, result.output) == (3, f"in\nerr\n{shell.workdir}\n")
    assert shell.run("kill -9 $$", 30).exit_code == 137


def test_nothing_waits_for_a_person(shell):
    assert (
        output(shell, "cat; git log --format=%s; git status -s; true 2>/dev/null </dev/tty || echo none")
        == "Start\nnone"
    )


def test_output_is_valid_text_and_keeps_its_head_and_tail(shell):
    text = shell.run(r"printf 'first\377\0'; yes | head -c 3000000; printf last", 30, limit=100).output
    assert text.startswith("first\ufffd\ufffd")
    assert text.endswith("last")
    assert "[2,999,911 bytes cut]" in text


def test_any_text_can_be_a_command(shell):
    assert output(shell, f"wc -c <<< {'x' * 200_000}") == "200001"
    assert output(shell, "echo \ud800") == "\ufffd"
    assert shell.run("echo \0", 30).exit_code == 2


def test_a_command_returns_with_its_shell_and_leaves_nothing(shell, nap):
    assert shell.run(f"{nap} & (set -m; {nap} &); setsid {nap} & sleep 0.05", 30).exit_code == 0
    assert not running(nap)


def test_a_command_that_floods_is_ended_at_its_deadline(shell, nap):
    assert shell.run(f"trap '' TERM; setsid {nap} & yes", 0.2).exit_code is None
    assert not running(nap)


def test_cancelling_ends_a_command(shell, nap):
    cancel = threading.Event()
    threading.Timer(0.1, cancel.set).start()
    with pytest.raises(Cancelled):
        shell.run(nap, 30, cancel=cancel)
    assert not running(nap)


def test_an_exception_from_a_signal_handler_ends_a_command(shell, nap):
    previous = signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(SystemExit):
            shell.run(f"setsid {nap} & {nap}", 30)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert not running(nap)


def test_the_environment_is_only_what_was_set(repo, backend, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "canary")
    with open_shell(repo, backend=backend, tests=settings.Tests(env={"MODE": "test"})) as shell:
        assert output(shell, "echo $MODE$MADE_UP_KEY") == "test"
        if backend == "bubblewrap":
            assert "canary" not in output(shell, "cat /proc/[0-9]*/environ")


def test_home_tmp_and_exchange_last_as_long_as_the_shell(repo, backend):
    with open_shell(repo, backend=backend) as shell:
        shell.run(f"echo 1 > ~/a; echo 2 > $TMPDIR/b; echo 3 > {shell.exchange_inside}/c", 30)
        assert output(shell, "cat ~/a $TMPDIR/b") == "1\n2"
        assert (shell.exchange / "c").read_text() == "3\n"
    assert not shell.exchange.exists()


def test_a_quick_edit_is_never_hidden_by_bytecode(shell):
    show = "python -Sc 'import shop; print(shop.N)'"
    assert (
        output(shell, f"cd src; touch -r shop.py t; {show}; echo 'N = 2' > shop.py; touch -r t shop.py; {show}")
        == "1\n2"
    )


def test_files_are_read_and_written_byte_for_byte(shell):
    content = b"\xef\xbb\xbf\0caf\xe9\r\n" * 20_000
    shell.write_file("-new dir/f", content)
    assert shell.read_file(f"{shell.workdir}/-new dir/f", 1_000_000) == content
    shell.run("chmod +x src/shop.py; ln -s src/shop.py link", 30)
    shell.write_file("link", b"echo ran")
    assert (output(shell, "src/shop.py"), shell.read_file("link", 4)) == ("ran", b"echo")


def test_what_is_no_file_gets_a_plain_error(shell):
    shell.run("mkfifo pipe", 30)
    for path, message in {"no": "No such file", "src": "Is a directory", "pipe": "regular", "a\0": "file name"}.items():
        with pytest.raises(OSError, match=message):
            shell.read_file(path, 10)
    with pytest.raises(OSError, match="regular"):
        shell.write_file("pipe", b"")


def test_file_access_never_reaches_the_host(shell, tmp_path):
    (tmp_path / "host").mkdir()
    (tmp_path / "host/file").write_text("canary")
    shell.run(f"ln -s {tmp_path}/host/file link", 30)
    for path in ("link", f"{tmp_path}/host/file"):
        with pytest.raises(OSError, match=r"No such file|Outside"):
            shell.read_file(path, 10)
    with pytest.raises(OSError, match=r"No such file|Outside"):
        shell.write_file("link", b"changed")
    assert (tmp_path / "host/file").read_text() == "canary"


def test_a_venv_on_path_imports_the_candidate_and_is_never_changed(repo, backend, tmp_path):
    make_venv(repo.root / ".venv", repo.root / "src")
    repo.write({"src/shop.py": "N = 'unsaved'\n"})
    (tmp_path / "alias").symlink_to(repo.root)
    with open_shell(repo, backend=backend, path=f"{tmp_path}/alias/.venv/bin:/usr/bin:/bin") as shell:
        assert output(shell, "show; rm .venv/pyvenv.cfg") == "1"
    assert (repo.root / ".venv/pyvenv.cfg").exists()


def test_a_shared_link_to_a_venv_elsewhere_imports_the_candidate(repo, backend, tmp_path):
    make_venv(tmp_path / "venv", repo.root / "src")
    (repo.root / ".venv").symlink_to(tmp_path / "venv")
    repo.write({"src/shop.py": "N = 'unsaved'\n"})
    with open_shell(repo, backend=backend, share=[".venv"]) as shell:
        assert output(shell, ".venv/bin/show") == "1"


def test_an_outside_venv_imports_the_candidate(repo, backend, tmp_path):
    make_venv(tmp_path / "venv", repo.root / "src")
    repo.write({"src/shop.py": "N = 'unsaved'\n"})
    with open_shell(repo, backend=backend, path=f"{tmp_path}/venv/bin") as shell:
        assert output(shell, "show") == "1"


def test_shared_paths_link_to_the_candidate_and_stay_out_of_snapshots(repo, backend):
    repo.write({"deps/keep": "", "src/_version.py": "V = 1\n", "src/shop.py": "unsaved"})
    (repo.root / "deps/relative").symlink_to("../src")
    (repo.root / "deps/absolute").symlink_to(repo.root / "src")
    with lease(repo.repository, repo.base) as checkout:
        with Shell(repo.repository, checkout, environment(backend=backend, share=["deps/", "src/_version.py"])) as it:
            assert output(it, "cat deps/*/shop.py src/_version.py; echo > src/_version.py") == "N = 1\nN = 1\nV = 1"
        assert checkout.untracked() == []
    assert (repo.root / "src/_version.py").read_text() == "V = 1\n"


@pytest.mark.parametrize("overlays", [True, False])
def test_a_shared_folder_is_writable_only_through_an_overlay(repo, monkeypatch, overlays):
    repo.write({"deps/file": "old"})
    if not overlays:
        monkeypatch.setattr(bubblewrap, "_has_overlays", lambda *_: False)
    writable = bubblewrap._has_overlays(need("bwrap"), repo.root / "deps")
    with open_shell(repo, share=["deps"]) as shell:
        assert output(shell, "echo new > deps/file; cat deps/file").endswith("new" if writable else "old")
    assert (repo.root / "deps/file").read_text() == "old"


def test_no_mount_follows_a_link_that_a_command_left(repo, tmp_path):
    repo.write({"web/deps/file": ""})
    (tmp_path / "host").mkdir()
    with open_shell(repo, share=["web/deps"]) as shell:
        shell.run(f"mv web old; ln -s {tmp_path}/host web; rm -r .git; ln -s {tmp_path}/host .git", 30)
        shell.run(f"mv {tmp_path} {tmp_path}.old; ln -s {tmp_path}/host {tmp_path}", 30)
        assert output(shell, "cat src/shop.py") == "N = 1"
    assert list((tmp_path / "host").iterdir()) == []


def test_the_sandbox_has_no_capabilities_and_a_read_only_system(repo):
    with open_shell(repo) as shell:
        assert output(shell, "grep CapEff /proc/self/status").endswith("0" * 16)
        assert output(shell, "for p in / /usr /etc /run/scarsd/objects; do [ -w $p ] && echo $p; done") == ""
        assert "shadow" not in output(shell, "ls /etc")


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_reachable_only_when_allowed(repo, network):
    with socket.create_server(("127.0.0.1", 0)) as server, open_shell(repo, network=network) as shell:
        assert (shell.run(f": > /dev/tcp/127.0.0.1/{server.getsockname()[1]}", 30).exit_code == 0) == network


def test_a_socket_of_the_host_is_out_of_reach(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent")
        server.listen()
        for backend, expected in (("none", "there"), ("bubblewrap", "")):
            with open_shell(repo, backend=backend) as shell:
                assert output(shell, f"[ -S {tmp_path}/agent ] && echo there") == expected


def test_a_readable_folder_shows_neither_the_checkout_nor_the_home_in_it(repo, tmp_path, monkeypatch):
    write_files(tmp_path, {"all/x": "", "home/key": "canary", "project/.git/scarsd/x": "canary", "tool": "shown"})
    repo.write({"notes": "canary"})
    repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for folder in (repo.root, tmp_path / "linked"):
        repo.repository = Repository.discover(folder)
        with open_shell(repo, read=[str(tmp_path)]) as shell:
            assert output(shell, f"grep -rhE 'canary|shown' {tmp_path}; git log --format=%s") == "shown\nStart"


def test_a_hidden_folder_is_empty_by_any_name(repo, tmp_path):
    write_files(tmp_path, {"tools/keys/key": "canary", "tools/tool": "shown"})
    (tmp_path / "alias").symlink_to("tools")
    read = [str(tmp_path / name) for name in ("tools", "alias", "tools/keys")]
    with open_shell(repo, read=read, hide=[str(tmp_path / "alias/keys")]) as shell:
        assert output(shell, f"grep -rhE 'canary|shown' {tmp_path}/tools {tmp_path}/alias") == "shown\nshown"


@pytest.mark.parametrize(
    ("name", "backend", "cause"),
    [
        ("../absent", "bubblewrap", "not a folder"),
        ("src", "bubblewrap", "inside"),
        ("..", "none", "cannot be enforced"),
    ],
)
def test_what_cannot_be_hidden_is_refused(repo, name, backend, cause):
    with pytest.raises(SetupError, match=cause):
        probe(repo.repository, environment(hide=[name], backend=backend))


def test_toolchains_in_the_home_work_and_show_nothing_beside_them(tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    data = [
        ".pyenv/versions/3/x",
        ".rustup/toolchains/x",
        ".nvm/v20/lib/x",
        "conda/share/x",
        ".local/share/uv/py/lib/x",
    ]
    secrets = [
        ".ssh/id",
        ".cargo/credentials.toml",
        "conda/.condarc",
        ".nvm/v20/etc/npmrc",
        ".local/share/key",
        "lib/x",
    ]
    write_files(home, {**dict.fromkeys(data, "ok\n"), **dict.fromkeys(secrets, "canary"), "conda/conda-meta/x": ""})
    programs = {
        ".pyenv/shims/a": "cat $PYENV_ROOT/versions/3/x",
        ".cargo/bin/rustup": "touch $CARGO_HOME/lock $RUSTUP_HOME/lock && cat $RUSTUP_HOME/toolchains/x",
        ".nvm/v20/bin/b": f"cat {home}/.nvm/v20/lib/x",
        "conda/bin/c": f"cat {home}/conda/share/x",
        ".local/share/uv/py/bin/d": f"cat {home}/.local/share/uv/py/lib/x",
        "bin/e": "echo ok",
    }
    write_programs(home, programs)
    (home / ".local/share/uv/latest").symlink_to("py")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/d").symlink_to(home / ".local/share/uv/latest/bin/d")
    folders = [".pyenv/shims", ".cargo/bin", ".nvm/v20/bin", "conda/bin", ".local/bin", "bin", "", "missing"]
    path = ":".join(str(home / folder) for folder in folders)
    with open_shell(Repo(home / "project"), path=f"{path}:{PATH}") as shell:
        assert output(shell, f"a; rustup; b; c; d; e; grep -r canary {home}").split() == ["ok"] * 6


def test_a_clone_that_borrows_objects_has_its_history(repo, tmp_path):
    repo.git("clone", "-q", "--shared", ".", tmp_path / "clone")
    repo.repository = Repository.discover(tmp_path / "clone")
    with open_shell(repo) as shell:
        assert output(shell, "git log --format=%s") == "Start"


def test_a_command_dies_with_scarsd(repo, nap):
    need("bwrap")
    script = f"""
from pathlib import Path
from tests.support.repos import Repository, environment
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.sandbox.shell import Shell
repo = Repository.discover(Path({str(repo.root)!r}))
with lease(repo, {repo.base!r}) as checkout, Shell(repo, checkout, environment()) as shell:
    shell.run({nap!r}, 30)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3]) as scarsd:
        while not (commands := running(nap)):
            assert scarsd.poll() is None
        scarsd.kill()
    psutil.wait_procs(commands, timeout=10)
    assert not running(nap)
