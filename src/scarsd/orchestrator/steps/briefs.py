"""Writes the brief that a worker starts from. Each job's template is given only what that job may see."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from scarsd.contracts.decoding import plain_text
from scarsd.contracts.record import output_limit
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model
from scarsd.contracts.shipped import shipped
from scarsd.contracts.text import clipped, counted, listed, storable
from scarsd.gate.square import Square, SquareName
from scarsd.ledger.entries import Item
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.steps.agent_files import agent_files
from scarsd.orchestrator.steps.grouping import Group, grouped
from scarsd.orchestrator.steps.scars import relevant_files, scars_for
from scarsd.views.assertions import as_diff
from scarsd.workspace.git.repository import GitError, Repository
from scarsd.workspace.runs.suite import load_report

if TYPE_CHECKING:
    import jinja2

_DIFF_LIMIT = 120_000
_SUBJECTS_SHOWN = 15


def instructions(repo: Repository, base: str, name: str) -> str:
    """A prompt or a rubric: the repository's own at the base commit, where no job can have changed it, or ours."""
    own = repo.read_through_links(base, f".scarsd/{name}")
    return shipped(name).read_text(encoding="utf-8") if own is None else plain_text(own, f".scarsd/{name}")


def brief(repo: Repository, state: TicketState, job: Job, model: Model, items: Sequence[Item]) -> str:
    given: dict[str, object] = {
        "ticket": state.ticket,
        "base": state.opened.base,
        "settings": state.settings,
        "agents": agent_files(repo, state.opened.base, relevant_files(repo, state, job)),
        "has_vision": model.vision,
        "guidance": state.planning.guidance,
        "job": job,
        "output_limit": output_limit(model),
        "scars": scars_for(repo, state, job),
        "conflicts": state.delivery.branch_base.conflicts if state.delivery.branch_base else (),
    }
    proof = state.change.proved.proof if state.change.proved else None
    match job:
        case Job.PLAN:
            given |= {"retracted": state.planning.retracted}
        case Job.TESTS | Job.FIX:
            given |= _for_author(state, job) | {"failures": _failures(repo, state)}
            given |= {"subjects": repo.subjects(state.opened.base, _SUBJECTS_SHOWN), "delivery": state.delivery}
        case Job.VERDICT:
            blockers = [finding for review in state.history.reviews for finding in review.verdict.blockers]
            gate_status = GateStatus(state)
            waived = gate_status.waived
            given |= {"met": [name for name in gate_status.team if gate_status.holds(name) and name not in waived]}
            given |= _change(repo, state, model) | {"proof": proof, "blockers": blockers, "waived": waived}
            given |= {"witnesses": _as_they_failed(repo, state, "red", proof.witnesses if proof else ())}
            given |= {"mutated": state.change.mutated}
            given |= _earlier_reviews(repo, state, model)
            given |= {"feedback": [feedback for each in state.delivery.reopenings for feedback, _ in each.accepted]}
        case Job.TRIAGE:
            given |= _change(repo, state, model) | {"items": items}
    return storable(_templates().get_template(f"{job}.md.j2").render(given)).strip()


def _for_author(state: TicketState, job: Job) -> dict[str, object]:
    assert state.planning.plan, "no tests or fix job is given without an approved plan"
    gate_status, candidate = GateStatus(state), state.change.candidate
    faults = [gate_status.why(name) for name in gate_status.open] if candidate else []
    judged = {*state.repairs.triage_results}
    judged.update(tree for tree, name in state.repairs.rulings if name in gate_status.faults)
    if state.delivery.reopening and state.delivery.reopening.faulted_tree:
        judged.add(state.delivery.reopening.faulted_tree)
    return {
        "plan": state.planning.plan.plan,
        "gate": [gate_status.conditions[name].meaning for name in gate_status.team],
        "needs_red": state.planning.plan.proof == "red_green",
        "diff_summary": candidate.diff if candidate else None,
        "undone": candidate.forbidden_edits if candidate else (),
        "faults": [fault for fault in faults if fault],
        "accepted": state.repairs.accepted,
        "survivors": state.survivors_to_catch if job is Job.TESTS else (),
        "frozen": state.repairs.repros.values(),
        "disputes": [each for each in state.planning.retracted if each.premise.strip().lower() == "tests"],
        "same_tree": bool(candidate and candidate.tree in judged and job not in state.repairs.owed),
        "is_delivered": bool(state.delivery.deliveries),
        "rounds_left": state.settings.budget.rounds - state.repairs.results[job],
    }


def _failures(repo: Repository, state: TicketState) -> list[Group]:
    if state.change.proved is None:
        return []
    proof = state.change.proved.proof
    if "green" in proof.squares:
        return _as_they_failed(repo, state, "green", {*proof.unfixed, *proof.regressions})
    return _as_they_failed(repo, state, "red", proof.newly_failing)


def _as_they_failed(repo: Repository, state: TicketState, square: SquareName, tests: Collection[str]) -> list[Group]:
    """Group tests with their messages from the reports. The proof has only a few, maybe all of one function."""
    runs = state.change.proved.runs.get(square, ()) if state.change.proved and tests else ()
    reports = [(run, load_report(repo.state.blobs, run.report)) for run in runs if run.report]
    return grouped(tests, Square(reports).message)


def _earlier_reviews(repo: Repository, state: TicketState, model: Model) -> dict[str, object]:
    """Notes on this very tree are left out, so that each of its critics judges it alone."""
    assert state.change.candidate, "there is no review without a candidate"
    earlier = [review for review in state.history.reviews if review.tree != state.change.candidate.tree]
    notes = [finding for review in earlier for finding in review.verdict.findings if finding.severity == "note"]
    since, limit = None, _diff_limit(model) // 3
    if any(review.tree == earlier[-1].tree and review.verdict.blockers for review in earlier):
        with suppress(GitError):  # The rejected tree can be gone, if git has pruned it.
            since = _since(repo, state.opened.base, earlier[-1].tree, state.change.candidate.commit, limit)
    return {
        "notes": list(dict.fromkeys(notes)),
        "since": since,
        "repros": [(item.finding, _repro_outcome(state, path, item)) for path, item in state.repairs.repros.items()],
    }


def _since(repo: Repository, base: str, rejected: str, commit: str, limit: int) -> dict[str, object] | None:
    """Diff against the rejected tree, unless it had another base and the diff would be full of other people's work."""
    if repo.resolve(f"refs/scarsd/candidates/{repo.candidate(rejected, base)}") is None:
        return None
    return _diff(repo, rejected, commit, limit) | {"files": [change.path for change in repo.changes(rejected, commit)]}


def _repro_outcome(state: TicketState, path: str, item: Item) -> str:
    if state.change.candidate and path in state.change.candidate.altered_repros:
        return "It was CHANGED OR REMOVED since, so it shows nothing"
    proof = state.change.proved.proof if state.change.proved else None
    green = proof.squares.get("green") if proof else None
    if proof and green and green.whole and set(item.repro_fails).isdisjoint(proof.unfixed):
        return "It failed then, and now passes unchanged"
    return "It has NOT been seen to pass"


def _change(repo: Repository, state: TicketState, model: Model) -> dict[str, object]:
    assert state.change.candidate, "there is no review or triage without a candidate"
    diff = _diff(repo, state.opened.base, state.change.candidate.commit, _diff_limit(model))
    return diff | {"diff_summary": state.change.candidate.diff}


def _diff_limit(model: Model) -> int:
    """At about four characters a token, this leaves three quarters of a small context for the work."""
    return min(_DIFF_LIMIT, model.context_tokens or _DIFF_LIMIT)


def _diff(repo: Repository, old: str, new: str, limit: int) -> dict[str, object]:
    diff = repo.diff(old, new, limit=limit + 1)
    return {"diff": diff.rpartition("\n")[0], "is_cut": len(diff.encode()) > limit}


def _fenced(text: str) -> str:
    """Quote text in a fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _tallied(groups: Sequence[Group]) -> str:
    """`41 tests: tests/test_a.py::test_b (40 cases), tests/test_a.py::test_c`."""
    total = sum(len(group.cases) for group in groups)
    return f"{counted(total, 'test')}: {listed([str(group) for group in groups], 15)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # Not at the top: a `run` that hands its ticket to the daemon writes no brief.

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"fenced": _fenced, "listed": listed, "clipped": clipped, "one_line": _one_line}
    templates.filters |= {"grouped": grouped, "tallied": _tallied, "as_diff": as_diff}
    return templates
