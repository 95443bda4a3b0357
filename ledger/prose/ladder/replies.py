"""Reads a model's replies. Only the fields named here are read, so it can supply no input, verdict or label.

Each function raises `BadInput` that says what is wrong, in words fit to send back to the model.
"""

import re
from collections.abc import Mapping
from typing import Any

from ledger import limits
from ledger.core.record import Step
from ledger.core.vocabulary import Transform
from ledger.errors import BadInput
from ledger.prose.ladder.parties import Draft, Rival
from ledger.text import storable

MOST_STEPS = 24
_MOST_ITEMS = 40
_NAME = re.compile(r"[^\W\d][\w.-]{0,31}")
_ID = re.compile(r"[0-9]{1,17}")

Reply = Mapping[str, Any]


def missing(reply: Reply) -> tuple[str, ...]:
    if not isinstance(sufficient := reply.get("sufficient"), bool):
        raise BadInput("sufficient: expected true or false")
    return () if sufficient else _texts(reply, "missing_evidence") or ("evidence that answers the question",)


def draft(reply: Reply) -> Draft:
    if steps := tuple(map(_step, _items(reply, "derived_nodes", MOST_STEPS))):
        if len({step.node_id for step in steps}) < len(steps):
            raise BadInput("node_id: two steps have one name")
        return Draft(steps)
    if (answer_id := reply.get("answer_node_id")) is not None:
        return Draft(answer_id=_id(answer_id, "answer_node_id"))
    if lacking := _texts(reply, "missing_evidence"):
        return Draft(missing_evidence=lacking)
    raise BadInput("expected derived_nodes, answer_node_id or missing_evidence")


def needed(reply: Reply) -> frozenset[int]:
    return frozenset(_id(number, "needed") - 1 for number in _items(reply, "needed"))


def rival(reply: Reply) -> Rival | None:
    if "alternative" not in reply:
        raise BadInput("alternative: expected a sentence, or null")
    if not reply["alternative"]:
        return None
    parents = tuple(_id(cited, "parent_node_ids") for cited in _items(reply, "parent_node_ids"))
    return Rival(_text(reply["alternative"], "alternative"), parents)


def _step(item: object) -> Step:
    if not isinstance(item, Mapping):
        raise BadInput("derived_nodes: expected JSON objects")
    name = item.get("node_id")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise BadInput('node_id: expected a short name, such as "D1"')
    transform = item.get("transform_type")
    said = {"formula": item["formula"]} if item.get("formula") else {"claim": item.get("claim")}
    fields = {
        "node_id": name,
        "parent_node_ids": [
            int(cited) if isinstance(cited, str) and _ID.fullmatch(cited) else cited
            for cited in _items(item, "parent_node_ids")
        ],
        "transform_type": transform if transform in list(Transform) else Transform.OTHER,
        "assumptions": _texts(item, "assumptions"),
    }
    return Step.of(fields | said)


def _items(reply: Reply, field: str, most: int = _MOST_ITEMS) -> list[object]:
    items = reply.get(field) or []
    if not isinstance(items, list) or len(items) > most:
        raise BadInput(f"{field}: expected a list of at most {most}")
    return items


def _texts(reply: Reply, field: str) -> tuple[str, ...]:
    return tuple(_text(item, field) for item in _items(reply, field))


def _text(value: object, field: str) -> str:
    if not isinstance(value, str) or not value.strip() or len(storable(value).encode()) > limits.CLAIM_BYTES:
        raise BadInput(f"{field}: expected a sentence")
    return storable(value)


def _id(value: object, field: str) -> int:
    if not isinstance(value, int | str) or not _ID.fullmatch(str(value)):
        raise BadInput(f"{field}: expected a whole number")
    return int(value)
