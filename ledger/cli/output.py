"""Standard output. Stored text is only ever text here: no markup is read in it, and no control character is obeyed."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from ledger.plain import plain
from ledger.text import visible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_COLOURS = {
    "supported": "green",
    "recorded": "green",
    "conditional": "yellow",
    "pending": "yellow",
    "insufficient": "yellow",
}


def print_json(value: object, **first: object) -> None:
    print(json.dumps({**first, **plain(value)}))


def cell(value: object) -> str:
    shown = plain(value)
    if isinstance(shown, list) and not any(isinstance(item, list | dict) for item in shown):
        return ", ".join(map(cell, shown))
    return "" if shown is None else shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)


@cache
def console() -> "Console":
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError(errno.EPIPE, "standard output")  # As `print` does. Rich would exit.

    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return Plain(markup=False, highlight=False, emoji=False, soft_wrap=True)


def discard_output() -> None:
    """For when the reader, such as `head`, has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def line(*parts: str | tuple[str, str]) -> "Text":
    """Each part is text, or text and its style."""
    from rich.text import Text

    return Text.assemble(*((visible(p), "") if isinstance(p, str) else (visible(p[0]), p[1]) for p in parts))


def say(*parts: str | tuple[str, str]) -> None:
    console().print(line(*parts))


def status(word: str, width: int = 0) -> tuple[str, str]:
    return word.ljust(width), _COLOURS.get(word, "red")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row a line, never cut or wrapped, so that it can be searched and piped."""
    from rich.cells import cell_len

    cells = [list(columns), *([visible(cell(value)) for value in row] for row in rows)]
    widths = [min(max(cell_len(row[place]) for row in cells), 80) for place in range(len(columns) - 1)] + [0]
    for number, row in enumerate(cells):
        parts: list[str | tuple[str, str]] = []
        for column, text, width in zip(columns, row, widths, strict=False):
            style = "bold" if number == 0 else status(text)[1] if column == "status" else ""
            parts += [(text, style), " " * (max(width - cell_len(text), 0) + 2) if width else ""]
        say(*parts)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
