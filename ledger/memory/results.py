"""What memory answers."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Observed:
    """A capture's passages, in order. It has none if it was blank, or if that text or `ref` was once `erased`."""

    node_ids: tuple[int, ...]
    erased: bool = False


@dataclass(frozen=True, slots=True)
class Served:
    """Text for a model."""

    text: str
