"""What `run --feedback` and `run --rebase` ask of a delivered ticket."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import read_file, read_stream
from scarsd.contracts.feedback import Feedback, split_feedback
from scarsd.contracts.text import printable
from scarsd.ledger.entries import Reopened
from scarsd.ledger.journal import Journal
from scarsd.orchestrator.declarations import person
from scarsd.orchestrator.intake.reopen import for_feedback, for_rebase
from scarsd.orchestrator.intake.ticket import Admission, RunRequest, resolve_base
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class ReopenRequest:
    """Without a file of feedback, it is a rebase."""

    file: str | None

    @classmethod
    def asked(
        cls, tickets: Sequence[str], request: RunRequest, file: str | None, *, rebase: bool
    ) -> "ReopenRequest | None":
        if file is None and not rebase:
            return None
        given = {"--feedback": file is not None, "--rebase": rebase}
        given |= {"--fresh": request.fresh, "--plan-only": request.plan_only}
        if len(flags := [flag for flag, is_given in given.items() if is_given]) > 1:
            raise SetupError(f"{flags[0]} and {flags[1]} do not go together. Give one at a time.")
        if file is not None and (len(tickets) > 1 or tickets[0] == file == "-"):
            raise SetupError("--feedback is about one ticket. Name that one by its id.")
        return cls(file)

    def admission(self, repo: Repository, journal: Journal, request: RunRequest) -> Admission | None:
        name = journal.ticket
        if not journal.links:
            raise SetupError(f"{name} has not been delivered here. Start it with `scarsd run {name}`.")
        if self.file is None:
            if (admission := for_rebase(repo, journal.state, request)) is None:
                print(printable(f"{name} is up to date with {request.base or 'HEAD'}."), file=sys.stderr)
            return admission
        admission = for_feedback(repo, journal.state, _read(repo, self.file), request)
        base = admission.body.branch_base.base if isinstance(admission.body, Reopened) else journal.state.opened.base
        if request.base and base == journal.state.opened.base != resolve_base(repo, request.base):
            raise SetupError(f"--feedback leaves {name} on {base[:12]}. To move it to {request.base}, use --rebase.")
        return admission


def _read(repo: Repository, file: str) -> list[Feedback]:
    name = "The feedback on standard input" if file == "-" else f"The feedback in {file}"
    text = read_stream(sys.stdin.buffer, name) if file == "-" else read_file(Path(file), name)
    if feedback := split_feedback(text, person(repo).removeprefix("person ")):
        return feedback
    raise SetupError(f"{name} is empty. Write what should change, as prose or as a list with an entry for each point.")
