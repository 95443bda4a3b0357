"""The bodies and replies that only HTTP has. A body's fields are the arguments of a `Ledger` method."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Path
from pydantic import Field, RootModel, StrictBool

from ledger import limits
from ledger.audit.results import CheckReport
from ledger.core.record import Name, Text, _Strict, _text
from ledger.core.vocabulary import SourceKind, UseKind
from ledger.logic.findings import Validation
from ledger.logic.router.route import TEXT_BYTES
from ledger.logic.solutions import Solution
from ledger.prose.answers import MOST_PATHS, Rung

MOST_ID = 2**53 - 1  # What every reader of JSON holds exactly.

PathId = Annotated[int, Path(ge=0, le=MOST_ID)]
Id = Annotated[int, Field(ge=0, le=MOST_ID, strict=True)]
Tier = Annotated[int, Field(ge=0, le=4, strict=True, description="How much hangs on it.")]


class FormalQuestion(_Strict):
    query: Text = Field(examples=["down(db1)"])


class ProseQuestion(_Strict):
    question: Annotated[str, _text(limits.CLAIM_BYTES)]
    tier: Tier = 1
    without: tuple[Rung, ...] = ()
    paths: Annotated[int, Field(ge=1, le=MOST_PATHS, strict=True)] | None = None


class Task(_Strict):
    text: Annotated[str, _text(TEXT_BYTES)]
    tier: Tier = 1
    keep_text: StrictBool = False


class Message(_Strict):
    message: Annotated[str, Field(strict=True)]
    budget: Annotated[int, Field(ge=300, le=100_000, strict=True, description="The most characters of text.")] = 4000


class NewUse(_Strict):
    node_id: Id
    kind: UseKind
    tier: Tier = 1
    note: Text | None = None


class Reason(_Strict):
    reason: Text


class Retraction(Reason):
    dry_run: StrictBool = False


class SourceRetraction(Retraction):
    name: Name


class SourceRestoration(Reason):
    name: Name


class Conflict(_Strict):
    node_id: Id
    other_id: Id
    withdraw: StrictBool = False


class NewSource(_Strict):
    name: Name
    kind: SourceKind
    trusted: StrictBool = False


class SourceTrust(_Strict):
    name: Name
    withdraw: StrictBool = False


class VerifierVersion(_Strict):
    name: Name
    version: Name


class VerifierTrust(VerifierVersion):
    withdraw: StrictBool = False


class KeptHead(_Strict):
    head: Name | None = None


@dataclass(frozen=True, slots=True)
class ChainHead:
    head: str
    position: int
    hash: str


@dataclass(frozen=True, slots=True)
class Queued:
    question_id: int


@dataclass(frozen=True, slots=True)
class Health:
    status: str


@dataclass(frozen=True, slots=True)
class Checked(CheckReport):
    """What checking found. It is `ok` if there are no `problems`."""

    ok: bool = True


class Solved(RootModel[Solution]):
    pass


# `Solution` imports this name only for the type checker.
Solved.model_rebuild(_types_namespace={"Validation": Validation})
