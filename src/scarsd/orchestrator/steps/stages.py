"""Runs a team's own stages, and turns those that fail into items for Triage."""

from scarsd.contracts.results import Finding
from scarsd.contracts.team import StageOrder
from scarsd.contracts.text import clipped
from scarsd.execution.concurrency import in_thread, tasks
from scarsd.gate.team import values_read
from scarsd.ledger.entries import Candidate, Item, Staged
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.orchestrator.steps.context import StepContext

_OUTPUT_SHOWN = 6_000


async def run_stages(context: StepContext, candidate: Candidate) -> None:
    """Start each stage once those before it have passed, and record it as it ends, so that a stop loses no result."""
    state, started = context.state, set[str]()

    def start_ready() -> None:
        for name in GateStatus(context.journal.state).ready_stages:
            if name not in started:
                started.add(name)
                nursery.start_soon(run, name)

    async def run(name: str) -> None:
        stage = state.gate.stages[name]
        order = StageOrder(
            commit=candidate.commit,
            tree=candidate.tree,
            environment=state.environment,
            command=stage.run,
            timeout_s=stage.timeout_s or state.settings.tests.timeout_s,
        )
        ran = await context.executor.run_stage(order)
        report = await in_thread(context.repo.state.blobs.get, ran.report) if ran.report else None
        values = await in_thread(values_read, state.gate, name, report)
        context.journal.record(Staged(stage=name, run=ran, values=values))
        start_ready()

    async with tasks() as nursery:
        start_ready()


def faults_for_triage(context: StepContext) -> tuple[Item, ...]:
    """The team's stages and conditions that fail on the candidate, numbered."""
    state, gate_status = context.state, GateStatus(context.state)
    if state.delivery.awaits_triage:
        return ()

    def item(number: int, name: str) -> Item:
        sources = [name] if name in state.gate.stages else gate_status.conditions[name].after
        runs = [staged.run for staged in map(state.change.staged, sources) if staged]
        printed = "\n".join(context.repo.state.blobs.get(run.output).decode(errors="replace") for run in runs).strip()
        place = f"the {'stage' if name in state.gate.stages else 'condition'} {name}"
        problem = clipped(gate_status.why(name), 4_000)
        finding = Finding(pillar="verification", severity="blocker", path=place, problem=problem)
        return Item(id=f"F{number}", finding=finding, condition=name, observed=clipped(printed, _OUTPUT_SHOWN))

    return tuple(item(*each) for each in enumerate((name for name in gate_status.faults if not state.ruling(name)), 1))
