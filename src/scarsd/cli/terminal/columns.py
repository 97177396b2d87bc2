"""Prints a table that never cuts a cell short, since a model's id is there to be copied."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.screen import hang, plain

_GAP = 2


def print_columns(console: Console, headings: Sequence[str], rows: Sequence[Sequence[Text | str]]) -> None:
    """The first two columns name a row. On a terminal too narrow for the rest, those go on a line below."""
    body = [[plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    table = [[Text(heading, "dim") for heading in headings], *body]
    widths = [max(cell.cell_len for cell in column) + _GAP for column in zip(*table, strict=True)]
    if not console.is_terminal or sum(widths) - _GAP <= console.width:
        for row in table:
            console.print(_line(row, widths), soft_wrap=True)
        return
    for row in body:
        console.print(_line(row[:2], widths[:2]), soft_wrap=True)
        labelled = zip(headings[2:], row[2:], strict=True)
        rest = [Text.assemble((f"{heading} ", "dim"), cell) for heading, cell in labelled if cell]
        for line in _packed(rest, console.width - widths[0]):
            hang(console, " " * widths[0], line)


def _packed(cells: Sequence[Text], width: int) -> list[Text]:
    """Join cells into lines that break only between cells."""
    lines: list[Text] = []
    for cell in cells:
        if lines and lines[-1].cell_len + _GAP + cell.cell_len <= width:
            lines[-1] += " " * _GAP
            lines[-1] += cell
        else:
            lines.append(cell)
    return lines


def _line(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    line = Text().join(cell + " " * (width - cell.cell_len) for cell, width in zip(cells, widths, strict=True))
    line.rstrip()
    return line
