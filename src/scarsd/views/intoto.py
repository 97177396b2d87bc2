"""Exports the latest proof as in-toto test-result statements, with one line for each run of the suite."""

import base64
import json
from collections.abc import Sequence

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.suite import Report, SuiteRun
from scarsd.gate.square import SquareName
from scarsd.ledger.entries import Delivered, Entry
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.ticket import TicketState
from scarsd.receipts.materials import Materials
from scarsd.receipts.verification import reread


def render(entries: Sequence[Entry], materials: Materials) -> str:
    state = fold(entries)
    if state.change.proved is None:
        raise SetupError(f"No change to {state.ticket.id} has been tested yet. `scarsd run` takes it further.")
    statements = (
        _statement(state, name, run, reread(run, state, materials))
        for name, square in state.change.proved.runs.items()
        for run in square
    )
    return "".join(f"{json.dumps(statement)}\n" for statement in statements)


def _statement(state: TicketState, square: SquareName, run: SuiteRun, report: Report | None) -> dict[str, object]:
    subject = {"gitTree": run.tree}
    # A policy that looks a commit up must not find a run of some files, and take it for the suite.
    if run.files is None and square == "baseline":
        subject["gitCommit"] = state.opened.base
    elif run.files is None and isinstance(state.delivery.end, Delivered) and state.delivery.end.tree == run.tree:
        subject["gitCommit"] = state.delivery.end.commit
    settings = state.settings.model_dump_json(include={"tests", "sandbox"}).encode()
    configuration = {
        "name": "scarsd settings",
        "mediaType": "application/json",
        "digest": {"sha256": digest(settings)},
        "content": base64.b64encode(settings).decode(),
        "annotations": {
            "ticket": state.ticket.id,
            "square": square,
            "files": run.files,
            "attempt": run.attempt,
            "exitCode": run.exit_code,
            "problem": run.problem,
            **({"node": run.node} if run.node else {}),
        },
    }
    passed = report is not None and not report.shows_failure and run.exit_code == 0
    report = report or Report()
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": square, "digest": subject}],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": "PASSED" if passed else "FAILED",
            "configuration": [configuration],
            # A skipped test is in no list: the predicate's `warnedTests` is for those that passed.
            "passedTests": [test for test, status in report.cases.items() if status == "passed"],
            "failedTests": [
                *(test for test, status in report.cases.items() if status == "failed"),
                *report.load_errors,
            ],
        },
    }
