"""Judges a critic's independence by the models that answered, which a program may choose for itself."""

from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.record import Record
from scarsd.contracts.results import Verdict
from scarsd.contracts.settings import Model, Role
from scarsd.ledger.entries import Ending, Failed, Responded
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.identity import family, identity


def answering_models(record: Record, program: ProgramRun | None) -> list[Model]:
    """The model that was asked for, and any other that its program says has answered."""
    others = (Model(id=name) for name in (program.models if program else ()))
    return [record.model, *(model for model in others if identity(model) != identity(record.model))]


def unless_dependent(state: TicketState, record: Record, ending: Ending) -> Ending:
    """Turn a pass into a failure if its model has written the change, or judged it already. A rejection stands."""
    is_pass = isinstance(ending, Responded) and isinstance(ending.result, Verdict) and ending.result.verdict == "pass"
    if not is_pass or state.settings.review.independence == "process":
        return ending
    group_of = family if state.settings.review.independence == "family" else identity
    own = {group_of(model) for model in answering_models(record, ending.program)}
    critics = {review.worker for review in state.verdicts}
    for other in state.history.workers.values():
        is_author = other.record.job.role is Role.TDD and not state.run.is_outdated(other)
        # Between two models that scarsd calls itself, the settings were checked before anything was spent.
        if not (is_author or other.record.id in critics) or not (ending.program or other.program):
            continue
        if shared := own & {group_of(model) for model in answering_models(other.record, other.program)}:
            reason = (
                f"its pass does not count, because {min(shared)} answered both it and {other.record.model.id}, which "
                f"{'wrote' if is_author else 'judged'} this change. Choose another critic"
            )
            kept = {name: getattr(ending, name) for name in ("worker", "transcript", "usage", "node", "program")}
            return Failed(**kept, outcome="failed", reason=reason, permanent=True)
    return ending
