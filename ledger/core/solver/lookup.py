"""Reading a model's tables, by the three rules that `Model` gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar, cast

from ledger.core.solver.model import Application, Element, Model, Symbol
from ledger.core.solver.things import Gap, Thing

Row = tuple[Element, ...]
_Entry = TypeVar("_Entry")
_Index = dict[tuple[int, Thing] | None, list[Row]]  # Rows by a position and what stands there. None has them all.


class Lookup:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._indexes: dict[tuple[Symbol, bool], _Index | None] = {}

    @cached_property
    def mentioned(self) -> tuple[Element, ...]:
        """Every element that the model treats in a way of its own. All other things are alike to it."""
        model = self._model
        args = (arg for table in (model.atoms, model.values) for _, row in table for arg in row)
        return tuple(dict.fromkeys((*model.universe, *args, *model.values.values(), *model.default_values.values())))

    def truth(self, predicate: str, args: Sequence[Thing]) -> bool | None:
        return self._entry(self._model.atoms, self._model.default_atoms, predicate, args)

    def value(self, function: str, args: Sequence[Thing]) -> Element | None:
        return self._entry(self._model.values, self._model.default_values, function, args)

    def unusual(self, predicate: str, args: Sequence[Thing | Gap], position: int, usual: bool) -> list[Element] | None:
        """Return what could make an atom other than `usual` by standing at `position`, or None if they are endless.

        A gap among the arguments matches anything.
        """
        key = (predicate, len(args)), usual
        if key not in self._indexes:
            self._indexes[key] = self._index(*key)
        if (index := self._indexes[key]) is None:
            return None
        allowed = {at: dict.fromkeys((arg, self._like(arg))) for at, arg in enumerate(args) if not isinstance(arg, Gap)}
        choices = ([row for each in things for row in index.get((at, each), ())] for at, things in allowed.items())
        rows = min(choices, key=len, default=index.get(None, []))
        found = dict.fromkeys(row[position] for row in rows if all(row[at] in allowed[at] for at in allowed))
        return None if self._universe and self._model.universe[0] in found else list(found)

    @cached_property
    def _universe(self) -> frozenset[Element]:
        return frozenset(self._model.universe)

    @cached_property
    def _rows(self) -> Mapping[Symbol, Mapping[Row, bool]]:
        rows = defaultdict[Symbol, dict[Row, bool]](dict)
        for (predicate, row), truth in self._model.atoms.items():
            rows[predicate, len(row)][row] = truth
        return rows

    def _like(self, thing: Thing) -> Thing:
        return thing if thing in self._universe or not self._universe else self._model.universe[0]

    def _entry(
        self, table: Mapping[Application, _Entry], defaults: Mapping[Symbol, _Entry], name: str, args: Sequence[Thing]
    ) -> _Entry | None:
        # A thing that is no element is in no key, so it is safe to ask for.
        found = table.get((name, cast(Row, tuple(args))))
        if found is None:
            found = table.get((name, cast(Row, tuple(map(self._like, args)))))
        return defaults.get((name, len(args))) if found is None else found

    def _index(self, symbol: Symbol, usual: bool) -> _Index | None:
        rows = self._rows.get(symbol, {})
        listed = sum(self._universe.issuperset(row) for row in rows)
        complete = listed > 0 and listed == len(self._universe) ** symbol[1]
        if not complete and self._model.default_atoms.get(symbol) != usual:
            return None
        index: _Index = defaultdict(list)
        for row, truth in rows.items():
            if truth != usual:
                for key in (None, *enumerate(row)):
                    index[key].append(row)
        return index
