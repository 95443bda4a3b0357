"""Everything the ledger raises. A refused record is not an error: it is an `Outcome`."""


class LedgerError(Exception):
    """The base of every error that the ledger raises."""


class BadInput(LedgerError, ValueError):
    """The input is malformed or past a limit. Nothing of it was stored."""


class BadRecord(BadInput):
    """The `problem` with one of several records, whose `place` counts from 0."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(place, problem)
        self.place = place
        self.problem = problem

    def __str__(self) -> str:
        return f"records[{self.place}]: {self.problem}"


class NotAllowed(LedgerError):
    """The login lacks a role or a grant."""


class Unavailable(LedgerError):
    """The database cannot be reached or used. The message says what to do."""


class Deleted(NotAllowed):
    """The ledger was deleted while it was open."""


class Busy(Unavailable):
    """Another transaction held one ledger for too long. The database and the other ledgers are well."""
