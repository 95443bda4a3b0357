"""Whether a table's last row is the sum of those above it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ledger.ingest.numbers import plain_number

_LABEL = re.compile(r"(?:grand )?totals?:?", re.IGNORECASE)
# Only where the numbers leave a doubt.
_HINT = re.compile(
    r"(?i)\b(?:tota+l|su+m+|som+|gesamt|insgesamt|razem|celkem|итог|всего|toplam)[aeiosm]{0,3}\b|[Σ合总總계]"
)
_AMOUNT = re.compile(r"[^\w\s+\u2212-]?\s?([+\u2212-]?\d[\d\s.,'\u2019]{0,30}?)\s?(?:[^\w\s]|[A-Z]{3})?")
_DATE = re.compile(r"\d+([-/.:])\d+\1\d")


@dataclass(slots=True)
class _Column:
    count: int = 0
    total: float = 0
    least: float = float("inf")
    most: float = -float("inf")


class Sums:
    """Sees each row in turn. Where the decimal mark is not known, the sums are kept both ways."""

    def __init__(self, decimal: str | None) -> None:
        self._columns: dict[str, dict[int, _Column]] = {mark: defaultdict(_Column) for mark in decimal or ".,"}
        self._rows = 0

    def add(self, cells: list[str]) -> None:
        self._rows += 1
        for mark, columns in self._columns.items():
            for place, amount, _ in _amounts(cells, mark):
                column = columns[place]
                column.count += bool(amount)
                column.total += amount
                column.least, column.most = min(column.least, amount), max(column.most, amount)

    def are(self, cells: list[str], is_last: bool = True) -> bool:
        """Half of its numbers must be sums, and the rest means or extremes. With a hint, one sum is enough."""
        is_hinted = any(map(_HINT.search, cells))
        for mark, columns in self._columns.items():
            amounts = _amounts(cells, mark)
            others = [
                (columns[place], amount)
                for place, amount, slack in amounts
                if not _sums(columns[place], amount, slack, is_hinted)
            ]
            if is_hinted and len(others) < len(amounts):
                return True
            if not (amounts and is_last):
                continue
            if self._rows and _LABEL.fullmatch(next(filter(None, cells))):
                return True
            words = [cell for place, cell in enumerate(cells) if place not in {each[0] for each in amounts}]
            is_summary = len(amounts) >= 2 * len(others) and all(each.least <= n <= each.most for each, n in others)
            if is_summary and words and not any(map(_DATE.match, words)):
                return True
        return False


def _amounts(cells: list[str], mark: str) -> list[tuple[int, float, float]]:
    """Each with its place, and with how far rounding may have moved it."""
    found = []
    for place, cell in enumerate(cells):
        written = (
            cell if cell.isdecimal() else not cell[:1].isalpha() and (amount := _AMOUNT.fullmatch(cell)) and amount[1]
        )
        if written and (number := plain_number(" ".join(written.split()), mark)):
            decimals = len(number.partition(".")[2])
            found.append((place, float(number), 1.5 / 10**decimals if decimals > 1 else 1e-6))
    return found


def _sums(column: _Column, amount: float, slack: float, is_hinted: bool) -> bool:
    """Under only two rows, small numbers and runs such as 10, 20, 30 add up by chance."""
    is_chance = column.count == 2 and ((amount < 10 and amount.is_integer()) or column.most == 2 * column.least)
    return (
        column.count > 1
        and (is_hinted or not is_chance)
        and abs(column.total - amount) <= max(slack, abs(amount) / 1e11)
    )
