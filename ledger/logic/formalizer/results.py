"""What comes of asking a model to translate a text for the solver."""

from dataclasses import dataclass
from enum import StrEnum

from ledger.llm.calls import Usage
from ledger.logic.problems import Contract
from ledger.logic.solutions import Diagnostic, Solution


class Flaw(StrEnum):
    """`syntax` is whatever keeps a contract from being solved: its shape, its formulas or their types."""

    SYNTAX = "syntax"
    MEANING = "meaning"


@dataclass(frozen=True, slots=True)
class Repair:
    """A draft that was sent back, and what the model was told about it."""

    flaw: Flaw
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class Formalization:
    """A `contract` that passed the checks, or None and a `solution` that is FORMALIZATION_FAILED and says why.

    Otherwise there is a `solution` only if one was asked for. `warnings` did not stop the contract.
    """

    contract: Contract | None
    solution: Solution | None
    warnings: tuple[Diagnostic, ...]
    repairs: tuple[Repair, ...]
    usage: Usage
