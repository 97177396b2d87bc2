"""One backlog on one node and then on four, each with one slot, and what an attempt costs the parts that all share.

The suite sleeps and the model answers at once, so that four nodes fit on one small machine.
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import tomlkit

from scarsd.contracts.text import counted
from scarsd.demo.scripted import ScriptedServer
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.workspace.git.repository import Repository
from tests.support import fleet
from tests.support.repos import PATH, Repo

TICKETS, SUITE_S, WAITING = 8, 3, 100


def cpu_seconds(pid: int) -> tuple[float, float]:
    """A process's own, and that of the children which it has waited for."""
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system, times.children_user + times.children_system


@dataclass(frozen=True)
class Served:
    repo: Repository
    cluster: fleet.Cluster
    daemon: int
    hand_over: Callable[[], object]


@contextmanager
def serving(folder: Path, temporal: fleet.Temporal, nodes: int, tickets: int) -> Iterator[Served]:
    cluster = fleet.Cluster(folder, temporal, queue=folder.name)
    with ScriptedServer(fleet.script()) as server, closing(cluster):
        roles = ("archaeologist", "tdd", "critic", "triage")
        settings = {
            "roles": {role: role for role in roles},
            "models": {role: {"id": f"openai/{role}", "api_base": server.url} for role in roles},
            "tests": fleet.TESTS,
            "fleet": cluster.settings,
        }
        backlog = {f"tickets/T-{number}.md": "# Turn it on\n" for number in range(tickets)}
        project = Repo(
            folder / "repo", fleet.FILES | backlog | {"pause": f"{SUITE_S}", "scarsd.toml": tomlkit.dumps(settings)}
        )
        cluster.publish(project.root)
        env = {"PATH": PATH, "HOME": str(folder), "LANG": "C.UTF-8"}
        for node in [cluster.add_node(f"node-{number}", env, slots=1) for number in range(nodes)]:
            node.listening()
        quietly = {"cwd": project.root, "env": env, "stdout": subprocess.DEVNULL}
        hand_over = partial(subprocess.run, [fleet.PROGRAM, "run", *backlog, "--detach"], check=True, **quietly)
        daemon = subprocess.Popen([fleet.PROGRAM, "serve", "--jobs", str(tickets)], **quietly)
        try:
            fleet.until((project.repository.state.fleet / "origin").exists)
            yield Served(project.repository, cluster, daemon.pid, hand_over)
        finally:
            daemon.kill()
            daemon.wait()


def backlog(folder: Path, temporal: fleet.Temporal, nodes: int) -> float:
    with serving(folder, temporal, nodes, TICKETS) as served:
        before = (*cpu_seconds(served.daemon), cpu_seconds(temporal.pid)[0])
        start = time.perf_counter()
        served.hand_over()
        with closing(Ledger(served.repo.state.ledger)) as ledger:
            fleet.until(lambda: not ledger.tickets(live=True), 900)
            seconds = time.perf_counter() - start
            endings = [Journal(ledger, name).state.delivery.end.kind for name in ledger.tickets(live=False)]
        assert endings == ["delivered"] * TICKETS
        after = (*cpu_seconds(served.daemon), cpu_seconds(temporal.pid)[0])
        attempts = sum(node.said.count(" handed in") for node in served.cluster.nodes)
        suites = sum(node.said.count(" suite-") for node in served.cluster.nodes) // 2
    own, git, server = (1000 * (new - old) / attempts for old, new in zip(before, after, strict=True))
    print(
        f"{counted(nodes, 'node')}: {TICKETS} tickets in {seconds:.1f} s, by {attempts - suites} workers and {suites} "
        f"test runs. CPU for each: orchestrator {own:.0f} ms, its git {git:.0f} ms, Temporal {server:.0f} ms"
    )
    return seconds


def waiting(folder: Path, temporal: fleet.Temporal) -> None:
    """With no node, so that all that is left is the cost of keeping watch."""
    with serving(folder, temporal, 0, WAITING) as served:
        served.hand_over()
        fleet.until(lambda: served.repo.state.log.read_text().count('"event": "sent"') > WAITING, 300)
        watched = [psutil.Process(pid) for pid in (served.daemon, temporal.pid)]
        own, server = (process.cpu_percent(10) for process in watched)
    print(f"{WAITING} tickets, each waiting for a worker: orchestrator {own:.0f}% of a core, Temporal {server:.0f}%")


def main() -> None:
    if (program := shutil.which("temporal")) is None:
        print("The fleet is not measured: that needs Temporal's CLI, temporal, on PATH.")
        return
    with tempfile.TemporaryDirectory() as top, closing(fleet.Temporal(program, Path(top))) as temporal:
        one, four = (backlog(Path(top, f"fleet-of-{nodes}"), temporal, nodes) for nodes in (1, 4))
        waiting(Path(top, "waiting"), temporal)
    print(f"Four nodes against one, with a suite that sleeps {SUITE_S} s: {one / four:.2f} times as fast (target 3)")


if __name__ == "__main__":
    main()
