"""Writes the files of `check --reports`, so that one run serves a CI job's log, summary and annotations."""

from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.annotations import annotations
from scarsd.views.markdown import as_markdown
from scarsd.views.summary import Summary

_NAMES = ("summary.json", "summary.md", "annotations.txt")


def clear_reports(folder: Path) -> None:
    """Remove an earlier check's reports, which would pass for those of a check that could not run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _NAMES:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}. Give --reports a folder that you can write.") from error


def write_reports(folder: Path, summary: Summary, state: TicketState) -> None:
    texts = (summary.model_dump_json(indent=2), as_markdown(summary, state), "\n".join(annotations(summary, state)))
    for name, text in zip(_NAMES, texts, strict=True):
        (folder / name).write_text(text + "\n", encoding="utf-8")
