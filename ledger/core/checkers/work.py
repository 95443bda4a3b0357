"""The bounds on one check. They count operations, not seconds, so a replay gives the same answer."""

OPERATIONS = 500_000
NUMBER_BITS = 2048
MODEL_ATTEMPTS = 64


class OutOfWork(Exception):
    """A bound was reached, so nothing is known about the step."""


class Work:
    __slots__ = ("_allowed", "spent")

    def __init__(self, allowed: int = OPERATIONS) -> None:
        self.spent = 0
        self._allowed = allowed

    def spend(self, operations: int = 1) -> None:
        self.spent += operations
        if self.spent > self._allowed:
            raise OutOfWork
