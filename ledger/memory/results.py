"""What memory answers."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Observed:
    """A capture's passages, in order. `erased` says that some or all were left out, for what was once erased."""

    node_ids: tuple[int, ...]
    erased: bool = False


@dataclass(frozen=True, slots=True)
class Served:
    """Text for a model."""

    text: str
