"""What a suite found, in the one shape that the terminal, `--json` and the report all show."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from ledger.audit.blind.rates import Rate
from ledger.plain import plain

Cell = Rate | int | float | str | None


class Basis(StrEnum):
    MEASURED = "measured"
    SIMULATED = "simulated"
    NOT_MEASURED = "not_measured"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Plot(StrEnum):
    """Each column of rates is a series. The columns of text name the rows, or else the first column does."""

    BARS = "bars"
    LINES = "lines"


@dataclass(frozen=True, slots=True)
class Figure:
    """`target` is in words, such as "at least 90%", and `met` says whether the value reaches it."""

    name: str
    basis: Basis
    value: Rate | int | float | None = None
    target: str | None = None
    note: str | None = None
    met: bool | None = None

    def __post_init__(self) -> None:
        if self.basis is Basis.NOT_MEASURED and (self.value is not None or self.met is not None):
            raise ValueError(f"{self.name} is not measured, so it has no value and meets no target")


@dataclass(frozen=True, slots=True)
class Table:
    """A table has one basis: simulated rows go in a table of their own."""

    title: str
    basis: Basis
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    plot: Plot | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"each row of {self.title} needs {len(self.columns)} cells")


@dataclass(frozen=True, slots=True)
class Result:
    """`headline` holds the keys that a script reads at the top of the JSON. People are shown only the rest."""

    suite: str
    seed: int | None
    system: str
    headline: Mapping[str, Any] = field(default_factory=dict)
    figures: tuple[Figure, ...] = ()
    tables: tuple[Table, ...] = ()

    def __post_init__(self) -> None:
        if taken := self.headline.keys() & {each.name for each in fields(self)}:
            raise ValueError(f"a headline cannot be called {min(taken)}")

    @property
    def seeds(self) -> str | None:
        """Such as "7", or "1001 to 1020" where the headline says that several were pooled."""
        if self.seed is None:
            return None
        pooled = self.headline.get("seeds", 1)
        return f"{self.seed} to {self.seed + pooled - 1}" if pooled > 1 else str(self.seed)

    def as_json(self) -> Mapping[str, Any]:
        whole: dict[str, Any] = plain(self)
        return {name: whole.pop(name) for name in ("suite", "seed", "system")} | dict(whole.pop("headline")) | whole

    def on(self, basis: Basis) -> tuple[list[Figure], list[Table]]:
        return [f for f in self.figures if f.basis is basis], [t for t in self.tables if t.basis is basis]


def written(value: Cell) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1 else f"{round(value, 2):,}".removesuffix(".0")
    return f"{value:,}" if isinstance(value, int) else str(value)
