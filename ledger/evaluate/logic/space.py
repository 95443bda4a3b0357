"""Brute force: a truth table over every assignment to a few variables, held as the bits of one integer."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from itertools import product
from operator import and_, or_

Value = bool | int | str
Table = int
"""Bit n is set if something is true under the nth assignment."""

BOOLEAN = (False, True)


class Space:
    """Every assignment to some cells, such as `slot(ann)`, each of which has its own values."""

    def __init__(self, domains: Mapping[str, tuple[Value, ...]]) -> None:
        self.domains = {key(cell): values for cell, values in domains.items()}
        sizes = tuple(map(len, self.domains.values()))
        self.size = math.prod(sizes)
        self.everything: Table = (1 << self.size) - 1
        self._columns = {
            cell: dict(zip(values, tables, strict=True))
            for (cell, values), tables in zip(self.domains.items(), _columns(sizes), strict=True)
        }

    def column(self, cell: str) -> Mapping[Value, Table]:
        """Where the cell has each of its values."""
        return self._columns[key(cell)]

    def where(self, holds: Callable[..., object], *cells: str) -> Table:
        rows = product(*(self.column(cell).items() for cell in cells))
        return either(self.both(table for _, table in row) for row in rows if holds(*(value for value, _ in row)))

    def both(self, tables: Iterable[Table]) -> Table:
        return reduce(and_, tables, self.everything)

    def cells_in(self, tables: Iterable[Table]) -> set[str]:
        """Those on which any of the tables depends."""
        return {
            cell
            for table, (cell, column) in product(tables, self._columns.items())
            if len({(table & there) >> (there & -there).bit_length() - 1 for there in column.values()}) > 1
        }

    def allows(self, table: Table, witness: Mapping[str, Value]) -> bool:
        """Whether the witness gives every cell a value, and is among the table's assignments."""
        given = {key(cell): key(value) if isinstance(value, str) else value for cell, value in witness.items()}
        return bool(table & self.both(column.get(given.get(cell, ""), 0) for cell, column in self._columns.items()))


def either(tables: Iterable[Table]) -> Table:
    return reduce(or_, tables, 0)


def key(name: str) -> str:
    """Case, spaces and quotes are no part of a name's meaning."""
    return name.casefold().replace(" ", "").replace("'", "").replace('"', "")


@lru_cache(maxsize=32)
def _columns(sizes: tuple[int, ...]) -> list[list[Table]]:
    whole, run, columns = math.prod(sizes), 1, []
    for size in sizes:
        first = int(("0" * (run * (size - 1)) + "1" * run) * (whole // (run * size)), 2)
        columns.append([first << (run * place) for place in range(size)])
        run *= size
    return columns
