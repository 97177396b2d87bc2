"""Prints the models of each role, and how well each has done."""

import os

from rich.console import Console
from rich.text import Text

from scarsd.api.models import ChosenModel, ChosenModels, RoleChange
from scarsd.api.track_record import TrackRecord, TrackRecords
from scarsd.cli.terminal.columns import print_columns
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.settings import Role
from scarsd.contracts.text import counted, listed
from scarsd.settings.files import FILE_NAME
from scarsd.views.text import dollars


def print_models(console: Console, chosen: ChosenModels) -> None:
    rows: list[list[Text | str]] = []
    for role in Role:
        pool = [model for model in chosen.models if model.role is role]
        rows += [[role if at == 0 else "", *_model_cells(model)] for at, model in enumerate(pool)]
        if not pool:
            rows.append([role, Text("not chosen", "red"), "", "", "", ""])
    print_columns(console, ("role", "model", "family", "$ in / out", "key", "from"), rows)
    review = chosen.review
    critics = f"{counted(review.critics, 'critic')} for each change"
    if review.critics > 1:
        critics += f", {review.needed} to pass"
    console.print()
    hang(console, "", f"Prices are for a million tokens. {critics}, independent by {review.independence}.", "dim")
    for warning in chosen.warnings:
        hang(console, "", warning, "yellow")
    if chosen.problem:
        hang(console, "", chosen.problem, "red")


def print_change(console: Console, change: RoleChange) -> None:
    text = f"Set {change.role} in {change.file}."
    if change.is_overridden:
        text += f" Here, {FILE_NAME} overrides it."
    elif change.before:
        text += f" It was {', '.join(change.before)}."
    console.print(plain(f"{text}\n"), soft_wrap=True)


def print_records(console: Console, found: TrackRecords) -> None:
    if found.records:
        headings = ("role", "model", "jobs", "sound", "95% interval", "pending", "declined", "failed", "cost a job")
        print_columns(console, headings, [_record_cells(record) for record in found.records])
        console.print()
        note = f"From {counted(found.tickets, 'ticket')}. Work is sound if it needed no repair and was not overturned."
        hang(console, "", f"{note} Where intervals overlap much, wait for more.", "dim")
    else:
        hang(console, "", "No model has finished a job here yet. `scarsd battery` compares critics without a ticket.")
    if found.damaged:
        hang(console, "", f"Left out as damaged: {listed(found.damaged)}. `scarsd verify TICKET` says why.", "red")


def _model_cells(model: ChosenModel) -> list[Text | str]:
    priced = model.input_price is not None and model.output_price is not None
    home = os.path.expanduser("~") + "/"  # noqa: PTH111  # Path.home() raises where there is none.
    return [
        model.id if model.name == model.id else f"{model.name} ({model.id})",
        model.family or "",
        f"{model.input_price:g} / {model.output_price:g}" if priced else "unknown",
        _key_cell(model),
        f"~/{model.source.removeprefix(home)}" if model.source.startswith(home) else model.source,
    ]


def _key_cell(model: ChosenModel) -> Text:
    if model.program and not model.program_found:
        return plain(f"{model.program} not on PATH", "red")
    if model.api_key_env:
        return plain(f"{model.api_key_env} set") if model.key_set else plain(f"{model.api_key_env} not set", "red")
    return plain(f"{model.program}'s own login") if model.program else Text("none named", "dim")


def _record_cells(record: TrackRecord) -> list[str]:
    usd = record.spent.usd
    return [
        record.role,
        record.model,
        f"{record.jobs:,}",
        f"{record.sound:,} of {record.sound + record.flagged:,}",
        f"{record.interval[0]:.0%} to {record.interval[1]:.0%}" if record.interval else "none yet",
        *(f"{count:,}" for count in (record.pending, record.declined, record.failed)),
        "unknown" if usd is None else dollars(usd / record.jobs),
    ]
