"""The Derivation Record, as a producer writes it. PostgreSQL validates it again: this is for early, clear errors."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from ledger import limits
from ledger.core.formula import parse, parse_query, parse_time
from ledger.core.vocabulary import Label, Role, Transform
from ledger.errors import BadInput
from ledger.text import storable

# A formula is parsed when its record is validated, and again when it is sent.
parse_once = lru_cache(maxsize=4096)(parse)


def _text(most_bytes: int) -> PlainValidator:
    def check(value: object) -> str:
        if not isinstance(value, str) or not value.strip():
            raise ValueError("expected text that is not blank")
        text = storable(value)
        if (size := len(text.encode())) > most_bytes:
            raise ValueError(f"{size:,} bytes is past the limit of {most_bytes:,}")
        return text

    return PlainValidator(check)


def _formula(text: str) -> str:
    parse_once(text)
    return text


def _query(text: str) -> str:
    parse_query(text)
    return text


def as_instant(value: object) -> datetime:
    """A time with a zone, from ISO 8601 text or an aware `datetime`."""
    if isinstance(value, datetime):
        value = value.isoformat()
    if not isinstance(value, str):
        raise BadInput("expected a time with a zone, such as 2026-03-01T02:03:00Z")
    return parse_time(value).value


def _citation(value: object) -> str | int:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 10**18:
        return value
    raise ValueError("expected the name of a node in this record, or the integer id of a stored one")


def _list(value: object) -> object:
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        raise ValueError("expected a list")
    if len(value) > limits.RECORD_NODES:
        raise ValueError(f"{len(value):,} items is past the limit of {limits.RECORD_NODES:,} nodes in a record")
    return value


def _plain(value: object) -> object:
    """The client counts usage in a dataclass."""
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


Name = Annotated[str, _text(limits.NAME_BYTES)]
Text = Annotated[str, _text(limits.CLAIM_BYTES)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_list)]
FormulaText = Annotated[Text, AfterValidator(_formula)]
Instant = Annotated[datetime, PlainValidator(as_instant)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
Count = Annotated[int, Field(ge=0, lt=10**15, strict=True)]
Amount = Annotated[float, Field(ge=0, lt=10**15, strict=True)]
Citations = Annotated[tuple[Annotated[str | int, PlainValidator(_citation)], ...], BeforeValidator(_list)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise BadInput(_describe(error)) from None

    # Pydantic calls a model's own __init__ for nested models too, unless it is marked as its own.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def of(cls, value: object) -> Self:
        """Validate a JSON object. Raises `BadInput` that begins with the path of the field at fault."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, Mapping):
            raise BadInput("expected a JSON object")
        return cls(**{storable(str(key)): item for key, item in value.items()})


class Input(_Strict):
    """Evidence, a rule or a standing assumption, from a source."""

    evidence_id: Name
    source: Name
    formula: FormulaText | None = None
    claim: Text | None = None
    excerpt: Annotated[str, _text(limits.EXCERPT_BYTES)] | None = None
    source_ref: Text | None = None
    origin: Text | None = None
    timestamp: Instant | None = None
    epistemic_label: Label | None = None
    role: Role | None = None
    confidence: Fraction | None = None
    derived_from: Citations = ()
    valid_from: Instant | None = None
    valid_until: Instant | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.formula or self.claim or self.excerpt):
            raise ValueError("an input needs a formula, a claim or an excerpt")
        return self


class Step(_Strict):
    """A claim that is said to follow from its parents.

    One in prose, on passages, is a memory and may have a `key`. Its `quotes` are only logged, and tell which sentences
    of a long passage to serve.
    """

    node_id: Name
    formula: FormulaText | None = None
    claim: Text | None = None
    parent_node_ids: Citations
    transform_type: Transform
    assumptions: Texts = ()
    confidence: Fraction | None = None
    epistemic_label: Label | None = None
    valid_until: Instant | None = None
    key: Name | None = None
    quotes: Texts = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.formula or self.claim):
            raise ValueError("a step needs a formula or a claim")
        return self


class RecordUsage(_Strict):
    """What the models behind a record took. `cost` is in the unit of the prices that were configured."""

    calls: Count | None = None
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    cost: Amount | None = None
    latency_ms: Amount | None = None


class Record(_Strict):
    """Inputs, and steps from them. The last step is the conclusion."""

    producer: Name
    producer_version: Name | None = None
    model_provider: Name | None = None
    model_version: Name | None = None
    question_or_trigger: Text | None = None
    missing_evidence: Texts = ()
    contradictions: Texts = ()
    alternative_conclusions: Texts = ()
    consequence_tier: Annotated[int, Field(ge=0, le=4, strict=True)] | None = None
    usage: Annotated[RecordUsage | None, BeforeValidator(_plain)] = None
    evidence_nodes: Annotated[tuple[Input, ...], BeforeValidator(_list)] = ()
    derived_nodes: Annotated[tuple[Step, ...], BeforeValidator(_list)] = ()


class PacketInput(Input):
    source: Name = "packet"


class Packet(_Strict):
    """A question with all the evidence that may be used to answer it."""

    id: Annotated[str | int, PlainValidator(_citation)]
    question: Text | None = None
    query: Annotated[Text, AfterValidator(_query)]
    evidence_nodes: Annotated[tuple[PacketInput, ...], BeforeValidator(_list)] = ()


def _describe(error: ValidationError) -> str:
    # A misspelt field is also a missing one, and the misspelling is what helps.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in first["loc"]).lstrip(".")
    problem = {
        "extra_forbidden": "there is no such field",
        "missing": "this field is required",
        "model_type": "expected a JSON object",
    }.get(first["type"]) or first["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return f"{path}: {problem}" if path else problem
