"""Plots of rates with their intervals, as SVG to put in a page. Labels stay text, so they can be searched."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from itertools import cycle, takewhile
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ledger.audit.blind.rates import Rate
from ledger.evaluate.results import Basis, Plot, Table, written

_MOST_POINTS = 300
_WIDTH = 9.6
# Okabe and Ito's colours, each with a shape, so that series differ in grey and to colour-blind readers too.
_STYLES = tuple(zip(("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"), "osD^vPX", strict=True))
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999",
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
}


def svg(table: Table, salt: str) -> str | None:
    """None if the table asks for no plot, or has no rate or too many. `salt` keeps ids unique within the page."""
    places = [n for n in range(len(table.columns)) if any(_counted(row[n]) for row in table.rows)]
    if table.plot is None or not 0 < len(places) * len(table.rows) <= _MOST_POINTS:
        return None
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's browser draws the letters.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS | {"svg.hashsalt": salt})
        drawn = io.StringIO()
        nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        _draw(table, places).savefig(drawn, format="svg", metadata=nothing, bbox_inches="tight", transparent=True)
    # Every plot numbers its groups from 1, and nothing refers to them.
    return re.sub(r'<g id="[^"]*"', "<g", "<svg" + drawn.getvalue().partition("<svg")[2])


def _counted(cell: object) -> bool:
    return isinstance(cell, Rate) and cell.total > 0


def _draw(table: Table, places: Sequence[int]) -> Figure:
    across = table.plot is Plot.BARS
    labels = _labels(table, 46 if across else 14)
    row_height = max(0.13 * len(places) + 0.12, 0.15 * max(label.count("\n") + 1 for label in labels))
    figure = Figure(figsize=(_WIDTH * 0.65, len(labels) * row_height) if across else (_WIDTH * 0.8, 2.2))
    axes = figure.add_axes((0, 0, 1, 1))
    step = (0.7 if across else 0.25) / len(places)
    series = [
        _series(axes, table, place, (number - (len(places) - 1) / 2) * step, style)
        for number, (place, style) in enumerate(zip(places, cycle(_STYLES), strict=False))
    ]
    rows, rates = (axes.yaxis, axes.xaxis) if across else (axes.xaxis, axes.yaxis)
    rows.set_ticks(range(len(labels)), labels)
    rates.set_major_formatter(PercentFormatter(1, decimals=0))
    rates.grid(visible=True)
    if across:
        axes.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5))
        for row in range(1, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#000", alpha=0.04, linewidth=0)
    else:
        axes.set(ylim=(-0.04, 1.04), xlim=(-0.5, len(labels) - 0.5), xlabel=_short(table.columns[0], 80))
    rates.set_label_text(f"{table.basis.words}, with 95% intervals")
    if len(places) > 1 or table.columns[places[0]]:
        names = [_short(table.columns[place], 40) for place in places]
        columns = len(names) if sum(map(len, names)) < 70 and len(names) < 6 else 2
        axes.legend(series, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False)
    return figure


def _series(axes: Axes, table: Table, place: int, shift: float, style: tuple[str, str]) -> Any:
    """A row with no rate is a gap, and never a 0."""
    points = [
        (cell.value, cell.value - cell.low, cell.high - cell.value)
        if isinstance(cell := row[place], Rate) and cell.value is not None
        else (math.nan,) * 3
        for row in table.rows
    ]
    values, *spread = zip(*points, strict=True)
    at = [number + shift for number in range(len(points))]
    colour, marker = style
    fill = colour if table.basis is Basis.MEASURED else "white"
    look: dict[str, Any] = {"color": colour, "marker": marker, "markerfacecolor": fill, "markersize": 5, "capsize": 2}
    if table.plot is Plot.BARS:
        return axes.errorbar(values, at, xerr=spread, linestyle="none", linewidth=1.2, **look)
    return axes.errorbar(at, values, yerr=spread, linewidth=1.2, **look)


def _labels(table: Table, width: int) -> list[str]:
    names = [list(takewhile(lambda cell: isinstance(cell, str), row)) or row[:1] for row in table.rows]
    return [textwrap.fill(", ".join(map(written, name)), width, max_lines=3, placeholder="…") for name in names]


def _short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
