"""Renders a ticket as one self-contained HTML page."""

from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from scarsd import __version__
from scarsd.contracts.text import clipped, counted, spelled_out
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from scarsd.views.assertions import ASSERTIONS_HEADING
from scarsd.views.mutants import mutants_report
from scarsd.views.outcome import situation, titled_notes
from scarsd.views.page.changes import change_of
from scarsd.views.page.proof import squares, stage_outputs, stage_rows, witnesses
from scarsd.views.page.timeline import timeline
from scarsd.views.page.transcripts import worker_transcripts
from scarsd.views.summary import summarize
from scarsd.views.text import clock, dollars, spend
from scarsd.workspace.git.repository import Repository


def render(repo: Repository, journal: Journal) -> str:
    state, entries, materials = journal.state, [link.entry for link in journal.links], OnDisk(repo)
    summary, gate_status = summarize(repo, state), GateStatus(state)
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    templates.filters |= {"counted": counted, "clipped": clipped, "clock": clock, "dollars": dollars, "spend": spend}
    return templates.get_template("page.html.j2").render(
        style=Markup(files(__package__).joinpath("page.css").read_text()),
        version=__version__,
        state=state,
        summary=summary,
        situation=situation(summary, state),
        violations=violations(entries, materials),
        squares=squares(state.change),
        witnesses=witnesses(state, materials),
        mutants=mutants_report(state.change),
        notes=titled_notes(summary),
        assertions_heading=ASSERTIONS_HEADING,
        stages=stage_rows(gate_status),
        outputs=stage_outputs(state, materials),
        change=change_of(repo, state),
        timeline=timeline(entries, state.history),
        transcripts=worker_transcripts(repo, state.history),
        entries=len(entries),
        head=journal.head,
        updated=datetime.fromtimestamp(state.now, UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )


def _visible(value: object) -> object:
    """Spell out control characters. HTML escaping leaves text-direction marks, which can disguise code."""
    return spelled_out(value) if isinstance(value, str) and not isinstance(value, Markup) else value
