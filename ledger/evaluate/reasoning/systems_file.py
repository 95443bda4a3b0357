"""What another system is given, and how its answers are read."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

from ledger.core.vocabulary import Label, Status, Truth
from ledger.errors import BadInput
from ledger.evaluate.reasoning.cases import Citation, Rendered, Response, Step
from ledger.plain import plain

_Word = TypeVar("_Word", bound=StrEnum)

MOST_ITEMS = 200
_STATUSES = {
    Truth.TRUE: (Status.SUPPORTED, Status.CONDITIONAL),
    Truth.FALSE: (Status.SUPPORTED, Status.CONDITIONAL),
    Truth.UNKNOWN: (Status.INSUFFICIENT, Status.CONTRADICTED),
}


def as_shown(rendered: Rendered) -> Mapping[str, Any]:
    """Without the paths of the packs, which mean nothing elsewhere."""
    fields = {name: plain(getattr(rendered, name)) for name in ("id", "question", "query", "vocabulary", "records")}
    return fields | {"files": [{"name": file.name, "text": file.text} for file in rendered.files]}


def read_response(value: object, *, any_status: bool = False) -> Response:
    """`any_status` is for a saved result of the ladder, which may have been refused or left pending."""
    fields = _object(value, "", "answer", "status", "steps", "cited")
    said = fields.get("answer")
    answer = _word("answer", str(said).lower() if isinstance(said, bool) else said, tuple(Truth))
    statuses = tuple(Status) if any_status else _STATUSES[answer]
    status = _word("status", fields.get("status", _STATUSES[answer][0]), statuses)
    steps = tuple(_step(item, f"steps[{place}]") for place, item in enumerate(_list(fields.get("steps"), "steps")))
    if len({step.id for step in steps}) < len(steps):
        raise BadInput("steps: two have the same id")
    cited = (_citation(item, f"cited[{place}]") for place, item in enumerate(_list(fields.get("cited"), "cited")))
    return Response(answer, status, steps, tuple(cited))


def _step(value: object, path: str) -> Step:
    fields = _object(value, f"{path}.", "id", "formula", "parents", "label")
    return Step(
        _text(fields.get("id"), f"{path}.id"),
        _text(fields.get("formula"), f"{path}.formula"),
        tuple(_text(parent, f"{path}.parents") for parent in _list(fields.get("parents"), f"{path}.parents")),
        _word(f"{path}.label", fields.get("label", Label.INFERRED), tuple(Label)),
    )


def _citation(value: object, path: str) -> Citation:
    if isinstance(value, str):
        return Citation(value)
    fields = _object(value, f"{path}.", "id", "label")
    label = _word(f"{path}.label", fields["label"], tuple(Label)) if "label" in fields else None
    return Citation(_text(fields.get("id"), f"{path}.id"), label)


def _object(value: object, prefix: str, *names: str) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise BadInput(f"{prefix.removesuffix('.') or 'answer'}: expected a JSON object")
    if unknown := value.keys() - names:
        raise BadInput(f"{prefix}{min(unknown)[:80]}: there is no such field. Use {', '.join(names)}")
    return {name: item for name, item in value.items() if item is not None}


def _list(value: object, path: str) -> list[object]:
    if value is None:
        return []
    if not isinstance(value, list) or len(value) > MOST_ITEMS:
        raise BadInput(f"{path}: expected a list of at most {MOST_ITEMS}")
    return value


def _text(value: object, path: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise BadInput(f"{path}: expected text that is not blank")
    return value


def _word(path: str, value: object, words: tuple[_Word, ...]) -> _Word:
    for word in words:
        if word == value:
            return word
    raise BadInput(f"{path}: expected one of {', '.join(words)}")
