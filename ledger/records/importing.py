"""What came of importing another system's table of beliefs."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Imported:
    """One table: its rows, and how many are new nodes.

    Rows were `skipped` for their label, or left out as `erased`. `superseded` counts earlier versions of rows that have
    changed. `columns` gives the column that each field was read from, and `unread` names the others.
    """

    file: str
    source: str
    rows: int
    stored: int
    skipped: int
    erased: int
    superseded: int
    columns: Mapping[str, str]
    unread: tuple[str, ...]
