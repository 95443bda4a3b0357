"""What came of labelling a sample in bulk."""

from dataclasses import dataclass

from ledger.records.results import Change
from ledger.records.samples import Sample


@dataclass(frozen=True, slots=True)
class Labelled:
    """`labelled` counts a sheet's filled rows, or a judge's answers; `skipped` the blank rows, or the items left.

    `sample` is as it stands afterwards. `fault` is the judge's last, if it had one. `queued` are the steps that a
    sheet's labels hold for review.
    """

    sample: Sample
    labelled: int
    skipped: int
    changes: tuple[Change, ...] = ()
    fault: str | None = None
    queued: tuple[int, ...] = ()
