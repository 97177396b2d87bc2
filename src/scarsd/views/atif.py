"""Exports transcripts in the Agent Trajectory Interchange Format. The ticket's trajectory holds one for each worker."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from scarsd import __version__
from scarsd.contracts.transcript import Call, Line, Note, Output, Reply, Usage
from scarsd.ledger.entries import Entry
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.workers import Worker
from scarsd.receipts.materials import Materials
from scarsd.storage.transcripts import lines_of

# The first version that can hold one trajectory inside another.
_VERSION = "ATIF-v1.7"
_Step = dict[str, Any]


def render(entries: Sequence[Entry], materials: Materials) -> str:
    state = fold(entries)
    ended = [worker for worker in state.history.workers.values() if worker.ending]
    steps = [_step("user", entries[0].at, state.ticket.text), *map(_dispatch, ended)]
    trajectory = _trajectory(state.ticket.id, state.ticket.id, {"name": "scarsd"}, steps, state.history.spent)
    trajectory["subagent_trajectories"] = [_worker(worker, materials) for worker in ended]
    return json.dumps(trajectory, indent=2) + "\n"


def _dispatch(worker: Worker) -> _Step:
    """Build the step that gave a worker its job. The orchestrator is code, so the step calls no model."""
    record = worker.record
    result = {"content": worker.commitment, "subagent_trajectory_ref": [{"trajectory_id": record.id}]}
    step = _step("agent", worker.started, f"Gave the {record.job} job to {record.model.id}")
    return step | {"llm_call_count": 0, "observation": {"results": [result]}}


def _worker(worker: Worker, materials: Materials) -> dict[str, Any]:
    record, ending = worker.record, worker.ending
    assert ending
    system = "\n\n".join(
        materials.blob(name).decode(errors="replace") for name in (record.prompt, record.rubric) if name
    )
    lines = lines_of(materials.transcript(record.id, ending.transcript)) if ending.transcript else []
    steps = [
        _step("system", worker.started, system),
        _step("user", worker.started, materials.blob(record.brief).decode(errors="replace")),
        *_turns(lines),
    ]
    agent = {"name": f"scarsd-{record.job.role}", "model_name": record.model.id}
    extra = {"job": record.job, "outcome": worker.outcome, "attestation": worker.attestation}
    where = {"node": ending.node} if ending.node else {}
    return _trajectory(record.ticket, record.id, agent, steps, ending.usage) | {"extra": {**extra, **where}}


def _turns(lines: Sequence[Line]) -> list[_Step]:
    """Group each reply with its calls and their output. A transcript has no call ids: an output follows its call."""
    steps: list[_Step] = []
    turn: _Step = {}
    spent, calls = Usage(), 0
    for line in lines:
        match line:
            case Reply():
                turn = _step("agent", line.at, line.text) | {"llm_call_count": 1, "metrics": _cost(spent, line.usage)}
                if line.reasoning:
                    turn["reasoning_content"] = line.reasoning
                steps.append(turn)
                spent = line.usage
            case Call():
                calls += 1
                call = {"tool_call_id": f"call-{calls}", "function_name": line.tool, "arguments": line.arguments}
                turn.setdefault("tool_calls", []).append(call)
            case Output():
                source = {"source_call_id": turn["tool_calls"][-1]["tool_call_id"]} if "tool_calls" in turn else {}
                turn.setdefault("observation", {"results": []})["results"].append(source | {"content": line.text})
            case Note():
                steps.append(_step("system", line.at, line.text))
    return steps


def _cost(before: Usage, after: Usage) -> dict[str, Any]:
    """Give one reply's cost. A transcript has only total tokens, so ATIF's prompt and completion counts stay empty."""
    known = {} if after.usd is None else {"cost_usd": round(after.usd - (before.usd or 0), 9)}
    return known | {"extra": {"tokens": after.tokens - before.tokens}}


def _step(source: str, at: float, message: str) -> _Step:
    return {"timestamp": datetime.fromtimestamp(at, UTC).isoformat(), "source": source, "message": message}


def _trajectory(ticket: str, name: str, agent: dict[str, str], steps: Sequence[_Step], spent: Usage) -> dict[str, Any]:
    cost = {} if spent.usd is None else {"total_cost_usd": spent.usd}
    return {
        "schema_version": _VERSION,
        "session_id": ticket,
        "trajectory_id": name,
        "agent": {**agent, "version": __version__},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": {**cost, "total_steps": len(steps), "extra": {"tokens": spent.tokens}},
    }
