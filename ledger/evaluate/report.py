"""One HTML page for any number of results. It loads nothing and runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined

from ledger.audit.blind.rates import Rate
from ledger.evaluate import report_plots
from ledger.evaluate.results import Basis, Figure, Plot, Result, Table, written


@dataclass(frozen=True, slots=True)
class _Part:
    """What one result has on one basis."""

    anchor: str
    result: Result
    figures: Sequence[Figure]
    tables: Sequence[Table]

    @property
    def verdicts(self) -> list[bool]:
        return [figure.met for figure in self.figures if figure.met is not None]

    @property
    def rates(self) -> Table:
        """The figures that are rates, to be plotted together."""
        rows = tuple((figure.name, figure.value) for figure in self.figures if isinstance(figure.value, Rate))
        return Table(f"Rates of {self.result.suite}", self.figures[0].basis, ("figure", ""), rows, Plot.BARS)


def page(results: Sequence[Result]) -> str:
    parts = {
        basis: [_Part(f"{basis}-{number}", result, *result.on(basis)) for number, result in enumerate(results, 1)]
        for basis in Basis
    }
    salts = count()
    environment = Environment(
        loader=PackageLoader("ledger.evaluate"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(written=written, svg=lambda table: report_plots.svg(table, str(next(salts))))
    environment.tests["rate"] = lambda value: isinstance(value, Rate)
    return environment.get_template("report.html").render(results=results, parts=parts)
