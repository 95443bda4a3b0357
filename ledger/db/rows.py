"""Rows as dataclasses, by the names of their columns. For reads that are not so hot that a round trip counts."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from psycopg.rows import DictRow, dict_row
from pydantic import TypeAdapter

from ledger.db.connection import DatabaseRole
from ledger.db.session import Session
from ledger.text import storable

_T = TypeVar("_T")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def select(session: Session, role: DatabaseRole, query: str, *params: object) -> list[DictRow]:
    values = [storable(value) if isinstance(value, str) else value for value in params]
    with session.transaction(role) as connection:
        return connection.cursor(row_factory=dict_row).execute(query.encode(), values).fetchall()


def call(session: Session, role: DatabaseRole, function: str, *args: object) -> list[DictRow]:
    return select(session, role, f"SELECT * FROM {function}(%s{', %s' * len(args)})", session.name, *args)


def shaped(shape: type[_T], rows: Sequence[DictRow]) -> tuple[_T, ...]:
    """Text becomes an enum and an array a tuple, where the field is one. Columns that name no field are left out."""
    return tuple(map(_adapter(shape).validate_python, rows))
