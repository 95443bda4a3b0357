"""The arguments of the MCP tools, as an agent is shown them.

A schema lists the fields that an agent needs, in one piece, since some clients do not follow references. It only
describes: `Record` and `Contract` validate, and take their other fields too.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import WithJsonSchema

from ledger.core.vocabulary import Role, Transform
from ledger.limits import SERVED_SOLVE_MS

_Schema = dict[str, Any]


def _text(description: str, among: Iterable[str] = ()) -> _Schema:
    words = [str(word) for word in among]
    return {"type": "string", "description": description} | ({"enum": words} if words else {})


def _list(description: str, items: _Schema) -> _Schema:
    return {"type": "array", "description": description, "items": items}


def _object(*required: str, **fields: _Schema) -> _Schema:
    return {"type": "object", "properties": fields} | ({"required": list(required)} if required else {})


def _citations(description: str) -> _Schema:
    how = "A stored node is the integer in its mark. A node of this record is its name, as a string."
    return _list(f"{description} {how}", {"anyOf": [{"type": "integer"}, {"type": "string"}]})


def _domains(description: str) -> _Schema:
    """As a list, since not every provider takes an object whose fields are not named."""
    listed = {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "number"}]}}
    return _list(
        description, _object("name", "values", name={"type": "string"}, values={"anyOf": [{"type": "string"}, listed]})
    )


def with_named_domains(problem: dict[str, Any]) -> dict[str, Any]:
    """A contract has objects for those lists. Whatever is malformed is left as it is, for `Contract` to name."""
    named = dict(problem)
    for field in ("entities", "variables"):
        with suppress(KeyError, TypeError):
            if len(domains := {each["name"]: each["values"] for each in problem[field]}) == len(problem[field]):
                named[field] = domains
    return named


_CONFIDENCE = {"type": "number", "minimum": 0, "maximum": 1}

_INPUT = _object(
    "evidence_id",
    evidence_id=_text("Its name in this record, such as A1."),
    formula=_text("A fact or a rule, such as `timeout(?host) -> down(?host)`. Give a formula, a claim or an excerpt."),
    claim=_text("The same in words, if it has no formula."),
    excerpt=_text("The source's exact words."),
    source=_text("Leave it out for your own word. Name a source only if it was granted to you and it said this."),
    source_ref=_text("Where to look, such as a file and line."),
    timestamp=_text("When it was observed: ISO 8601, with a zone."),
    role=_text("`assumption` for what you take for granted.", Role),
    confidence=_CONFIDENCE,
    derived_from=_citations("The nodes that it summarises."),
)

_STEP = _object(
    "node_id",
    "parent_node_ids",
    "transform_type",
    node_id=_text("Its name in this record, such as D1."),
    formula=_text("What follows from the parents alone, such as `down(db1)`. A formula is checked exactly."),
    claim=_text("Words, if no formula can say it. They wait for a grader or a person."),
    parent_node_ids=_citations("Every fact and rule that it needs, and no others."),
    transform_type=_text("The kind of step. No choice weakens the check.", Transform),
    confidence=_CONFIDENCE,
)

RECORD = _object(
    question_or_trigger=_text("What prompted this."),
    evidence_nodes=_list("New inputs. Cite what is already stored, rather than repeating it here.", _INPUT),
    derived_nodes=_list("The steps. The last is the conclusion.", _STEP),
    missing_evidence=_list("What you would need and do not have. It may stand alone.", {"type": "string"}),
    consequence_tier={"type": "integer", "minimum": 0, "maximum": 4, "description": "How much hangs on it."},
)

_CONSTRAINT = _object(
    "id",
    "source_span",
    "formula",
    id=_text("Its name."),
    source_span=_text("The words that the formula translates."),
    formula=_text("Such as `rack(auth) < rack(billing)` or `all_different(s in Services: rack(s))`."),
    weight={"type": "number", "description": "Makes it a preference, which costs this much to break."},
)

PROBLEM = _object(
    "constraints",
    entities=_domains('Named sets, such as {"name": "Services", "values": ["auth", "billing"]}.'),
    variables=_domains('Unknowns and the values they may take, such as {"name": "rack(Services)", "values": "1..3"}.'),
    constraints=_list("What must hold.", _CONSTRAINT),
    query=_text("A formula to judge over every solution. Without one, a solution is looked for."),
    objectives=_list("In order of priority.", _object(minimize=_text("A term."), maximize=_text("A term."))),
    timeout_ms={"type": "integer", "minimum": 1, "maximum": SERVED_SOLVE_MS},
)


RecordJson = Annotated[dict[str, Any], WithJsonSchema(RECORD)]
ProblemJson = Annotated[dict[str, Any], WithJsonSchema(PROBLEM)]
