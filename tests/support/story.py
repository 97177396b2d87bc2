"""A ticket's ledger and transcripts, written directly, for tests of what reads them."""

import io
import time

from rich.console import Console
from typer.testing import CliRunner

from scarsd.cli.app import build
from scarsd.contracts import results
from scarsd.contracts.record import Allowance, Record
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Budget, Role, Roles, Settings
from scarsd.contracts.suite import DiffSummary, SuiteRun
from scarsd.contracts.ticket import Ticket
from scarsd.contracts.transcript import Usage
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.proof import Proof
from scarsd.gate.square import Tally
from scarsd.ledger import entries
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.storage.locks import try_lock

WITNESS = "tests/test_a.py::test_new[bold]"
HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m[/bold][red]:smile:shown"


def scarsd(*args):
    """Run a command in this process. A SetupError is raised, as `main` would get it."""
    return CliRunner().invoke(build(args), args, catch_exceptions=False)


def screen(*, terminal=False):
    """A console that would obey markup if it were given any."""
    return Console(file=io.StringIO(), width=80, force_terminal=terminal, color_system=None, _environ={})


class Story:
    def __init__(self, project, ticket="T-1", *, title="Fix it", rounds=3, usd=0.25):
        self.project, self.repo, self.ticket = project, project.repository, ticket
        self.usage = Usage(tokens=1000, usd=usd)
        self.ledger = Ledger(self.repo.state.ledger)
        self.journal = Journal(self.ledger, ticket)
        roles = Roles(**{role.value: f"made-up/{role}" for role in Role})
        config = entries.RunConfig(
            settings=Settings(roles=roles, mutants={"limit": 0}, budget=Budget(rounds=rounds)), path=""
        )
        request = Ticket(id=ticket, title=title, body="", source=f"tickets/{ticket}.md")
        self.journal.record(
            entries.Opened(rules=CURRENT_RULES, ticket=request, base=project.base, config=config, rubric="r")
        )

    @property
    def state(self):
        return self.journal.state

    def driven(self):
        return try_lock(self.repo.state.ticket_lock(self.ticket))

    def assign(self, job, items=()):
        state, base = self.state, self.project.base
        record = Record(
            id=f"{self.ticket}-{len(state.history.workers)}",
            ticket=self.ticket,
            job=job,
            model=state.settings.pool(job.role)[0],
            pool=(),
            base=base,
            commit=base,
            tree=state.change.candidate.tree if state.change.candidate else "",
            environment=state.environment,
            allowance=Allowance(tokens=5000, usd=2.0, steps=9, seconds=600, command_s=9),
            prompt="p",
            brief="b",
        )
        self.journal.record(entries.Assigned(record=record, items=items))
        return record.id

    def transcribe(self, worker, kind, /, **fields):
        path = self.repo.state.worker(worker).transcript
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(kind(at=time.time(), usage=self.usage, **fields).model_dump_json(), file=file)
        return path

    def end(self, worker, kind, **fields):
        self.journal.record(kind(worker=worker, transcript=None, usage=self.usage, **fields))
        return self

    def offer(self, status="established", files=("a.py",), said="The claim"):
        citation = results.Citation(path="a.py", quote="QUOTED = 1", commit="c" * 40)
        premise = results.Premise(claim=said, status=status, citations=(citation,))
        plan = results.Plan(premises=(premise,), summary=said, files=files)
        requirements = {"unfounded": (), "proof": "red_green", "jobs": (Job.TESTS, Job.FIX)}
        return self.end(self.assign(Job.PLAN), entries.Proposed, plan=plan, **requirements)

    def planned(self):
        self.offer()
        self.journal.record(
            entries.Declared(worker=self.state.planning.offer.worker), entries.BaselineRan(run=_run("base"))
        )
        return self

    def fixed(self, code=b"FIXED = 1\n", assertions=(), **found):
        """Take the ticket as far as its proof, which finds nothing wrong but `found`."""
        self.planned()
        tree = self.repo.with_files(self.project.base, {"a.py": code})
        commit = self.repo.candidate(tree, self.project.base)
        quiet = dict.fromkeys(("test_files", "runnable", "checks_changed", "shrunk_tests", "changed_doctests"), ())
        diff = DiffSummary(
            code_files=("a.py",), has_code=True, lines_changed=1, new_dependencies=("left-pad",), **quiet
        ).model_copy(update={"assertions": assertions})
        candidate = entries.Candidate(commit=commit, tree=tree, diff=diff, clean=commit)
        tests, fix = results.TestsWritten(summary="Tests", new_tests=3), results.FixWritten(summary="Fix")
        self.end(self.assign(Job.TESTS), entries.Responded, result=tests, candidate=candidate)
        self.end(self.assign(Job.FIX), entries.Responded, result=fix, candidate=candidate)
        tally = Tally(passed=4, failed=0, skipped=0, broken=0, whole=True, problem=None)
        seen = dict.fromkeys(("newly_failing", "new_tests", "witnesses"), (WITNESS,))
        proof = Proof(extent="whole", squares={"red": tally, "green": tally}, **seen | found)
        self.journal.record(entries.Proved(tree=tree, runs={"green": (_run(tree),)}, proof=proof))
        return self

    def passed(self):
        return self.end(self.assign(Job.VERDICT), entries.Responded, result=results.Verdict(verdict="pass"))

    def disputed(self, problem="It is wrong"):
        finding = results.Finding(pillar="intent", severity="blocker", path="a.py", line=7, problem=problem)
        verdict = results.Verdict(verdict="fail", findings=(finding,))
        self.end(self.assign(Job.VERDICT), entries.Responded, result=verdict)
        triage = results.Triage(items=(results.Decision(finding="F1", action="defend", reason=problem),))
        worker = self.assign(Job.TRIAGE, (entries.Item(id="F1", finding=finding),))
        return self.end(worker, entries.Responded, result=triage)

    def delivered(self):
        commit, tree = self.state.change.candidate.commit, self.state.change.candidate.tree
        self.repo.git("branch", "-f", self.state.ticket.branch, commit)
        self.journal.record(entries.Delivered(branch=self.state.ticket.branch, commit=commit, tree=tree))
        return self

    def closed(self):
        self.journal.record(entries.Closed(because="Not wanted"), actor="test@example.org")
        return self


def _run(tree):
    return SuiteRun(
        tree=tree, files=None, attempt=1, exit_code=0, problem=None, report="r", raw=(), output="", seconds=1
    )
