"""Printing. Text from models and repositories is never read as markup or as terminal codes."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence

from pydantic_core import to_json
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from loopwright.domain.text.strings import harmless

out = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 160)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)

NARROWEST_PROSE = 24
_FORMULA = re.compile(r"\s*[-=+@－＝＋＠]")


def text(words: object, style: str = "") -> Text:
    return Text(harmless(words), style)


def say(words: object, style: str = "", console: Console = out) -> None:
    console.print(text(words, style), soft_wrap=True)


def complain(words: str) -> None:
    say(words, "red", err)


def data(value: object) -> None:
    print(to_json(value, indent=2).decode())


def spreadsheet(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    def inert(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return harmless(f"'{cell}" if _FORMULA.match(cell) else cell)

    # With all text in quotes, a semicolon cannot start a cell in locales that split on it.
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([header, *(map(inert, row) for row in rows)])


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for title in header:
        grid.add_column(text(title), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return grid


def fitted_table(header: Sequence[str], rows: Sequence[Sequence[object]], spare: Sequence[str]) -> Table:
    """Leaves out `spare` columns, in their order, until the terminal has room for every word and number."""
    widths = {
        title: _width(title, [str(row[column]) for row in rows]) + 2 for column, title in enumerate(header)
    }
    for title in spare if out.is_terminal else ():
        if sum(widths.values()) - 2 > out.width:
            widths.pop(title, None)
    kept = [header.index(title) for title in widths]
    grid = table(list(widths), ([row[column] for column in kept] for row in rows))
    if sum(widths.values()) - 2 <= out.width:
        for column, width in zip(grid.columns, widths.values(), strict=True):
            if width - 2 != NARROWEST_PROSE:
                column.width = width - 2
    return grid


def _width(title: str, cells: Sequence[str]) -> int:
    """A title and a sentence may wrap. An id, a date or a number must stay in one piece."""
    whole = (min(cell_len(cell), NARROWEST_PROSE if " " in cell else out.width) for cell in cells)
    return max(*whole, *map(len, title.split()), 0)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
