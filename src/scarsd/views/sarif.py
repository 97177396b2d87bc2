"""Exports the findings on the latest candidate as SARIF 2.1.0, which code-scanning tools show beside the code."""

import json
import re
from collections.abc import Sequence
from posixpath import normpath
from typing import Literal
from urllib.parse import quote

from scarsd import __version__
from scarsd.contracts.mutants import Mutant
from scarsd.contracts.results import Pillar
from scarsd.ledger.entries import Entry
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.ticket import TicketState
from scarsd.receipts.materials import Materials
from scarsd.views.findings import FindingOutcome, finding_outcomes

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULES: dict[Pillar | Literal["pinned", "tests_kept"], str] = {
    "intent": "The change does what the ticket asks.",
    "verification": "The tests would catch a wrong change.",
    "architecture": "The change fits the code around it.",
    "blast_radius": "The change breaks nothing that depends on it.",
    "reviewer_defense": "The change answers what a maintainer would ask.",
    "immune_defenses": "The change repeats no mistake that a scar records.",
    "pinned": "The tests reject a wrong version of each changed line.",
    "tests_kept": "Old tests keep their assertions.",
}


def render(entries: Sequence[Entry], materials: Materials) -> str:
    state = fold(entries)
    rules = [{"id": pillar, "shortDescription": {"text": text}} for pillar, text in _RULES.items()]
    results = [_result(state.change, outcome) for outcome in finding_outcomes(state) if outcome.current]
    mutated = state.change.mutated
    results += [_survivor(state, mutant) for mutant in (mutated.survivors if mutated else ())]
    results += _lost_assertions(state.change)
    # An empty list would say that something looked and found nothing. With a critic still to come, it is too early.
    has_looked = bool(results or state.verdicts or (mutated and mutated.tried and state.delivery.end))
    run: dict[str, object] = {
        "tool": {"driver": {"name": "scarsd", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"scarsd/{state.ticket.id}/"},
        "invocations": [{"executionSuccessful": has_looked}],
        "properties": {"ticket": state.ticket.id, "tree": state.change.tree},
    }
    if has_looked:
        run["results"] = results
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(change: ChangeState, outcome: FindingOutcome) -> dict[str, object]:
    finding = outcome.finding
    triage = outcome.decision.model_dump(include={"action", "reason"}) if outcome.decision else None
    return {
        "ruleId": finding.pillar,
        "ruleIndex": list(_RULES).index(finding.pillar),
        "level": "error" if finding.severity == "blocker" else "note",
        "message": {"text": _literal(finding.problem)},
        "locations": _locations(change, finding.path, finding.line),
        "suppressions": _suppressions(change, "reviewed") if finding.severity == "blocker" else [],
        "properties": {"critic": outcome.by, "triage": triage},
    }


def _survivor(state: TicketState, mutant: Mutant) -> dict[str, object]:
    return {
        "ruleId": "pinned",
        "ruleIndex": list(_RULES).index("pinned"),
        "level": "error" if state.requires_pins else "warning",
        "message": {"text": _literal(f"This line could be wrong: {mutant.finding}.")},
        "locations": _locations(state.change, mutant.path, mutant.line),
        "suppressions": _suppressions(state.change, "pinned") if state.requires_pins else [],
    }


def _suppressions(change: ChangeState, condition: str) -> list[dict[str, str]]:
    waiver = change.waiver(condition)
    return [{"kind": "external", "status": "accepted", "justification": waiver[1].because}] if waiver else []


def _lost_assertions(change: ChangeState) -> list[dict[str, object]]:
    return [
        {
            "ruleId": "tests_kept",
            "ruleIndex": list(_RULES).index("tests_kept"),
            "level": "warning",
            "message": {"text": _literal(f"{each.test} lost an assertion: {each.old}")},
            "locations": _locations(change, each.path, each.line),
            "suppressions": _suppressions(change, "tests_kept"),
        }
        for each in (change.candidate.diff.assertions if change.candidate else ())
        if each.new is None
    ]


def _literal(text: str) -> str:
    """Escape a message. In SARIF, braces hold a placeholder and square brackets can make a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text


def _locations(change: ChangeState, path: str, line: int | None) -> list[dict[str, object]]:
    """Locate a finding. GitHub refuses a whole upload over one result that has no location.

    A model may have written the path, so a file of the change stands in for one that is outside the repository.
    """
    path = normpath(path)
    if path == "." or path.startswith("/") or path.split("/")[0] == "..":
        changed = (*change.candidate.diff.code_files, *change.candidate.diff.test_files) if change.candidate else ()
        path, line = next(iter(changed), "scarsd.toml"), None
    place: dict[str, object] = {"artifactLocation": {"uri": quote(path), "uriBaseId": "%SRCROOT%"}}
    if line and 0 < line < 2**31:
        place["region"] = {"startLine": line}
    return [{"physicalLocation": place}]
