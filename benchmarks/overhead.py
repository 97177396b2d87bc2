"""scarsd's own time: one ticket in a large repository, and reading and comparing large reports.

The model answers at once and the suite is a few lines of shell, so nearly all of a ticket's time is scarsd's.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import tomlkit
import trio

from scarsd.contracts.suite import SuiteRun
from scarsd.contracts.ticket import Ticket
from scarsd.demo.scripted import ScriptedServer, call, write
from scarsd.execution.local import local_executor
from scarsd.execution.zygote import Zygote
from scarsd.gate.proof import Comparison, ProofRequirements
from scarsd.gate.square import Square, SquareName
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.intake.ticket import Opener, RunRequest
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.orchestrator.session import Session
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import read_report

FILES, TESTS, RUNS = 20_000, 50_000, 3
SUITE = r"""
for test in tests/*.sh; do
    sh "$test" && result= || result='<failure/>'
    cases="$cases<testcase classname='$test' name='test'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" > "$1"
! grep -q failure "$1"
"""
PREMISE = {"claim": "It is off", "status": "established", "citations": [{"path": "switch", "quote": "off"}]}
SCRIPT = {
    "plan": [[call("submit_plan", premises=[PREMISE], summary="Turn it on.", files=["switch"])]],
    "tests": [[write("tests/on.sh", "grep -q on switch\n"), call("submit_tests", summary="Done")]],
    "fix": [[write("switch", "on\n"), call("submit_fix", summary="Done")]],
    "verdict": [[call("submit_verdict", verdict="pass")]],
}


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def git(root: Path, *args: str, stdin: str = "") -> None:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *args], cwd=root, input=stdin.encode(), check=True, capture_output=True)


def repository(root: Path, server: ScriptedServer, padding: int) -> Repository:
    """A project whose one ticket is to turn a switch on, with `padding` further files."""
    roles = ("archaeologist", "tdd", "critic", "triage")
    settings = {
        "roles": {role: role for role in roles},
        "models": {role: {"id": f"openai/{role}", "api_base": server.url} for role in roles},
        "tests": {"command": "sh suite.sh {junit}", "paths": ["tests/**"]},
    }
    files = {"scarsd.toml": tomlkit.dumps(settings), "suite.sh": SUITE, "switch": "off\n", "tests/old.sh": "true\n"}
    files |= {f"src/{number // 100}/{number}.txt": f"{number}\n" for number in range(padding)}
    # One pack, where `git add` would write a file for each object.
    stream = "commit refs/heads/main\ncommitter Benchmark <benchmark@localhost> 0 +0000\ndata 0\n"
    stream += "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
    root.mkdir()
    git(root, "init", "--initial-branch=main")
    git(root, "fast-import", stdin=stream)
    git(root, "reset", "--hard")
    return Repository.discover(root)


async def ticket_seconds(repo: Repository) -> list[float]:
    seconds = []
    with closing(Ledger(repo.state.ledger)) as ledger:
        async with local_executor(repo, Zygote(repo.state.log, repo.root)) as executor:
            for number in range(RUNS + 2):
                # A new base each time, so that no square comes from the cache.
                (repo.root / "version").write_text(str(number))
                git(repo.root, "add", "version")
                git(repo.root, "commit", "-m", "Move on")
                start = time.perf_counter()
                ticket = Ticket(id=f"T-{number}", title="Turn it on", body="", source="")
                journal = Journal(ledger, ticket.id)
                await Session(repo, executor).run([TicketRun(journal, Opener(repo, RunRequest()).open(ticket))])
                seconds.append(time.perf_counter() - start)
                assert journal.state.delivery.end, f"{ticket.id} was not delivered"
    return seconds[2:]  # The first two warm the zygote and the checkouts.


def one_ticket() -> None:
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(SCRIPT) as server:
        os.environ["XDG_CONFIG_HOME"] = folder
        repo = repository(Path(folder, "repo"), server, FILES)
        ours = statistics.median(trio.run(ticket_seconds, repo))
        clone = timed(lambda: git(Path(folder), "clone", "--shared", "repo", "clone"))
        print(f"One ticket, {FILES:,} files: {ours:.2f} s (target 3), {ours / clone:.1f} times one fresh checkout")


def four_reports() -> None:
    files = {f"tests/test_{number}.py" for number in range(TESTS // 100)}
    cases = "".join(
        f'<testcase classname="tests.test_{number // 100}" name="test_case[{number}]" time="0.001" />'
        for number in range(TESTS)
    )
    endings: dict[SquareName, str] = {
        "baseline": "",
        "replay": "",
        "red": '<testcase classname="tests.test_0" name="test_new"><failure /></testcase>',
        "green": '<testcase classname="tests.test_0" name="test_new" />',
    }
    raw = {name: f"<testsuite>{cases}{ending}</testsuite>".encode() for name, ending in endings.items()}
    run = SuiteRun(tree="", files=None, attempt=1, exit_code=0, problem=None, report="", raw=(), output="", seconds=0)

    def compare() -> None:
        squares = {name: Square([(run, read_report("pytest", [xml], files, ""))]) for name, xml in raw.items()}
        assert Comparison(squares, ProofRequirements()).proof().newly_failing == ("tests/test_0.py::test_new",)

    ours = statistics.median(timed(compare) for _ in range(RUNS))
    parse = statistics.median(timed(lambda: [ElementTree.fromstring(xml) for xml in raw.values()]) for _ in range(RUNS))
    print(f"Four reports of {TESTS:,} tests: {ours:.2f} s (target 2), {ours / parse:.1f} times parsing their XML")


if __name__ == "__main__":
    four_reports()
    one_ticket()
