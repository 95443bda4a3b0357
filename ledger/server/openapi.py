"""Corrects FastAPI's OpenAPI document where this server does otherwise than FastAPI assumes."""

import json
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter
from pydantic.json_schema import models_json_schema

from ledger.core.record import Record, _Strict
from ledger.limits import SERVED_SOLVE_MS
from ledger.logic.problems import Contract
from ledger.memory.captures import Capture
from ledger.memory.memories import Remembered
from ledger.server import problems, shapes

_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    "400": "The body is not JSON.",
    "401": "The token is missing, unknown or revoked.",
    "403": "The token lacks the role, or may not touch this.",
    "404": "This ledger has nothing with that id.",
    "408": "The body came too slowly.",
    "413": "The body is too large.",
    "415": "The body is not marked as application/json.",
    "422": "A parameter or a field is unknown or wrong. Nothing was stored.",
    "429": "Too much is under way. Nothing was stored.",
    "503": "The database is down or busy, or the server is stopping.",
}
_OF_BODIES = {"400", "408", "413", "415"}
# Two classes have each name, so pydantic spells out their modules.
_NAMES = {
    "ledger__core__results__Change": "Change",
    "ledger__logic__findings__Change": "Slip",
}
_EXAMPLES = {
    "Record": {
        "producer": "my-agent",
        "evidence_nodes": [
            {"evidence_id": "E1", "source": "log", "source_ref": "db.log:7", "formula": "slow(db1)"},
            {"evidence_id": "R1", "source": "runbook", "source_ref": "page 2", "formula": "slow(?h) -> down(?h)"},
        ],
        "derived_nodes": [
            {"node_id": "D1", "formula": "down(db1)", "parent_node_ids": ["E1", "R1"], "transform_type": "other"}
        ],
    },
    "Contract": {
        "variables": {"replicas": "1..5"},
        "constraints": [{"id": "C1", "source_span": "more than three replicas", "formula": "replicas > 3"}],
    },
}


def document(app: FastAPI) -> dict[str, Any]:
    text = json.dumps(FastAPI.openapi(app))
    for long, short in _NAMES.items():
        text = text.replace(long, short)
    described: dict[str, Any] = json.loads(text)
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    _correct_schemas(described["components"]["schemas"])
    for path, operations in described["paths"].items():
        for operation in operations.values():
            operation["responses"] |= {status: _error(status) for status in _statuses(path, operation)}
            for parameter in operation.get("parameters", ()):  # A query string cannot say null.
                parameter["schema"] |= parameter["schema"].pop("anyOf", [{}])[0]
    return described


def _correct_schemas(schemas: dict[str, Any]) -> None:
    # Of a field that has a validator of its own, pydantic knows the type only on the way out.
    own: list[Any] = [each for each in vars(shapes).values() if isinstance(each, type) and issubclass(each, _Strict)]
    bodies: list[Any] = [each for each in (Record, Contract, Capture, Remembered, *own) if each.__name__ in schemas]
    _, typed = models_json_schema([(each, "serialization") for each in bodies], ref_template=_SCHEMAS + "{model}")
    for name, schema in typed["$defs"].items():
        for field in schema.get("properties", {}).values():
            for choice in field.get("anyOf", [field.get("items", field)]):
                if choice.get("type") == "string":
                    choice["minLength"] = 1
        schemas[name] = schema | ({"examples": [_EXAMPLES[name]]} if name in _EXAMPLES else {})
    schemas["Contract"]["properties"]["timeout_ms"]["maximum"] = SERVED_SOLVE_MS
    schemas["Usage"]["properties"]["cost"] = {"type": ["number", "string", "null"], "title": "Cost"}
    schemas["Route"]["properties"]["value"] = {"type": ["string", "null"], "title": "Value", "examples": ["1/3"]}
    schemas["ProblemDetails"] = TypeAdapter(problems.ProblemDetails).json_schema()
    del schemas["HTTPValidationError"], schemas["ValidationError"]


def _statuses(path: str, operation: dict[str, Any]) -> Iterator[str]:
    if path == "/health":
        yield "503"
    elif "security" in operation:
        for status in _ERRORS:
            if (status != "404" or "{" in path) and (status not in _OF_BODIES or "requestBody" in operation):
                yield status


def _error(status: str) -> dict[str, Any]:
    schema = {"$ref": _SCHEMAS + "ProblemDetails"}
    return {"description": _ERRORS[status], "content": {problems.MEDIA_TYPE: {"schema": schema}}}
