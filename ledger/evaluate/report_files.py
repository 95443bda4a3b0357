"""A `Result`, read back from what a suite's `--json` printed."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, PlainValidator, StrictBool, StrictInt, ValidationError

from ledger.audit.blind.rates import Rate
from ledger.errors import BadInput
from ledger.evaluate.results import Basis, Cell, Figure, Plot, Result, Table
from ledger.text import visible

_LARGEST = 1e100


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        return visible(value)
    if isinstance(value, dict) and all(type(value.get(n)) is int and value[n] < _LARGEST for n in ("hits", "total")):
        return Rate(value["hits"], value["total"])  # The interval is worked out again, and so agrees with the counts.
    if value is None or (isinstance(value, int | float) and abs(value) < _LARGEST):
        return value
    raise ValueError("expected a rate with hits and total, a number, text or null")


def _quantity(value: object) -> Rate | int | float | None:
    if isinstance(found := _cell(value), str):
        raise ValueError("expected a rate with hits and total, a number or null")
    return found


_Text = Annotated[str, BeforeValidator(lambda value: visible(value) if isinstance(value, str) else value)]


class _Figure(BaseModel):
    name: _Text
    basis: Basis
    value: Annotated[Any, PlainValidator(_quantity)] = None
    target: _Text | None = None
    note: _Text | None = None
    met: StrictBool | None = None


class _Table(BaseModel):
    title: _Text
    basis: Basis
    columns: tuple[_Text, ...]
    rows: tuple[tuple[Annotated[Any, PlainValidator(_cell)], ...], ...]
    plot: Plot | None = None
    note: _Text | None = None


class _Result(BaseModel):
    suite: _Text
    seed: StrictInt | None
    seeds: StrictInt = 1
    system: _Text
    figures: tuple[Annotated[_Figure, AfterValidator(lambda found: Figure(**dict(found)))], ...]
    tables: tuple[Annotated[_Table, AfterValidator(lambda found: Table(**dict(found)))], ...]


def read_result(value: object) -> Result:
    """The headline is for scripts, so of it only the number of pooled seeds is kept."""
    if not isinstance(value, dict) or "suite" not in value:
        raise BadInput("this is not a suite's result. Give what `ledger eval SUITE --json` printed.")
    try:
        fields = dict(_Result.model_validate(value))
        pooled = fields.pop("seeds")
        return Result(**fields, headline={"seeds": pooled} if pooled > 1 else {})
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise BadInput(f"{path.removeprefix('.')}: {first['msg'].removeprefix('Value error, ')}") from None
