"""What following a file reports."""

from dataclasses import dataclass

from ledger.records.results import Ingested


@dataclass(frozen=True, slots=True)
class Followed(Ingested):
    """What one look at the file brought. An entry that has grown is read, and counted in `entries`, again.

    `unreadable` names the line and the cause of each entry that was left out. `notices` tell of rotations and outages.
    """

    unreadable: tuple[str, ...]
    notices: tuple[str, ...]
