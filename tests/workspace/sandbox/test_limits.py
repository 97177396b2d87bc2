import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Sandbox
from scarsd.workspace.sandbox import limits, machine
from tests.support.repos import Repo, write_files
from tests.support.shells import open_shell

SMALL = {"memory_mb": 60, "processes": 20, "disk_mb": 5}
HOLD = """python -c 'import time; held = b"x" * 30_000_000; time.sleep(20)'"""
THREADS = (
    "python -c 'import threading, time\nfor _ in range(30): threading.Thread(target=time.sleep, args=[20]).start()'"
)
# Together they map far more than the limit, and use less.
FORKS = """python -c 'import mmap, os, time
reserved, held = mmap.mmap(-1, 2**30), b"x" * 25_000_000
os.fork(), os.fork(), time.sleep(0.5)'"""


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project", {"shop.py": "N = 1\n", ".gitignore": "lent\n"})


def test_a_command_over_a_limit_is_ended_and_the_next_one_runs(repo, backend):
    greedy = {
        f"{HOLD} & (setsid {HOLD} &); wait": "60 MB of memory (sandbox.memory_mb)",
        "for _ in {1..30}; do sleep 20 & done; wait": "20 processes and threads at once (sandbox.processes)",
        THREADS: "(sandbox.processes)",
        "head -c 3M /dev/zero | tee a ~/b > $TMPDIR/c": "5 MB to disk (sandbox.disk_mb)",
        "exec 3> unnamed; rm unnamed; head -c 9M /dev/zero >&3; sleep 20": "(sandbox.disk_mb)",
    }
    with open_shell(repo, backend=backend, **SMALL) as shell:
        for command, limit in greedy.items():
            result = shell.run(command, 60)
            assert limit in (result.over_limit or ""), command
            assert result.exit_code == 137
        assert shell.run("rm a", 60).exit_code == 0


@pytest.mark.parametrize("folder", ["/dev/shm", "lent"])
def test_files_that_are_kept_in_memory_count_as_memory(repo, folder):
    repo.write({"lent/file": ""})
    with open_shell(repo, share=["lent"], memory_mb=10) as shell:
        result = shell.run(f"head -c 20M /dev/zero > {folder}/big && sleep 20", 60)
    # Without overlays, a lent folder cannot be written to at all.
    assert "sandbox.memory_mb" in (result.over_limit or "") or "Read-only" in result.output


def test_shared_pages_count_once_and_reserved_ones_not_at_all(repo, backend):
    with open_shell(repo, backend=backend, **SMALL) as shell:
        result = shell.run(FORKS, 60)
    assert (result.exit_code, result.over_limit) == (0, None)


def test_what_others_write_to_the_disk_does_not_count(tmp_path):
    (own := tmp_path / "own").mkdir()
    watched = limits.Limits(Sandbox(disk_mb=1), [own])
    (tmp_path / "other").write_bytes(bytes(4 * machine.MB))
    watched.finish()
    assert watched.exceeded is None


def test_the_defaults_follow_a_containers_limits(tmp_path, monkeypatch):
    write_files(tmp_path, dict.fromkeys(("memory.max", "memory/memory.limit_in_bytes"), f"{400 * machine.MB}\n"))
    write_files(tmp_path, dict.fromkeys(("pids.max", "pids/pids.max"), "100\n"))
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    assert (machine.default_memory_mb.__wrapped__(), machine.default_processes.__wrapped__()) == (300, 75)


def test_a_limit_that_cannot_be_measured_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "_has_proc", lambda: False)
    limits.require_enforceable(Sandbox(disk_mb=5))
    assert "memory: not limited" in limits.describe_limits(Sandbox(), tmp_path)[0]
    with pytest.raises(SetupError, match=r"sandbox\.memory_mb cannot be enforced"):
        limits.require_enforceable(Sandbox(memory_mb=100))
