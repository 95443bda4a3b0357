"""The ledger's answers, for an agent.

A line about a node begins with its mark, so words that are copied or cut short keep their lineage. Stored words are
quoted on one line, so they cannot pass for a line of the reply.
"""

import json
import re
from collections import deque
from collections.abc import Sequence

from ledger.agent import advice
from ledger.audit.results import Use
from ledger.core.results import Change, Node, Outcome, Proof
from ledger.core.vocabulary import Status, Truth
from ledger.logic.solutions import Solution, SolverStatus
from ledger.rules.results import Answer
from ledger.search.lines import quoted

BUDGET = 6000
"""Characters for the part of a reply that grows with the ledger. The rest is a few lines."""

_WORDS = 600
_LISTED = 20
# Where the database's sentences name stored nodes. A bare "node 3" may be a user's own words.
_NAMED = re.compile(
    r"(^|\b(?:cites|rests on|conditional on|Cite|aggregates|applies) |\] and )node ([0-9]+(?:, [0-9]+)*)\b"
    r"(?!, which does not exist|: there is no such)"
)
_DOUBTS_SHOWN = 10


def proof(why: Proof) -> str:
    nodes = {node.node_id: node for node in why.nodes}
    nearest_first, waiting = {why.node_id: nodes[why.node_id]}, deque([why.node_id])
    while waiting:
        for parent in nodes[waiting.popleft()].parent_node_ids:
            if parent not in nearest_first:
                nearest_first[parent] = nodes[parent]
                waiting.append(parent)
    return _lines(
        *_within_budget([_node(node) for node in nearest_first.values()], "nodes. Call `why` on a parent to go on"),
        f"Root evidence: {_marks(why.root_evidence_ids) or 'none'}",
        why.conditions and f"Conditional on: {_marks(why.conditions)}",
    )


def _node(node: Node) -> str:
    if node.source is None:
        checked = f"{node.grader_tier} check" if node.grader_tier else "not checked"
        made = f"{node.epistemic_label} by {node.transform_type}, {checked}"
    else:
        made = f"{node.epistemic_label} {node.role} from {_quoted(node.source)}"
    details = (
        _standing(node.status, node.reason),
        node.formula and node.formula != node.claim and f"formula {_quoted(node.formula)}",
        made,
        node.parent_node_ids and f"rests on {_marks(node.parent_node_ids)}",
        node.needless_parent_ids and f"does not need {_marks(node.needless_parent_ids)}",
        node.rival_ids and f"conflicts with {_marks(node.rival_ids)}",
        node.confidence < 1 and f"confidence {node.confidence:g}",
        node.assumptions and f"assumes {_quoted('; '.join(node.assumptions))}",
        *(f"its writer's doubt ({kind}) {_quoted(text, 300)}" for kind, text in node.doubts[:_DOUBTS_SHOWN]),
        node.timestamp and f"at {node.timestamp.isoformat()}",
        node.source_ref and f"see {_quoted(node.source_ref, 200)}",
        node.excerpt and node.excerpt != node.claim and f"excerpt {_quoted(node.excerpt, 300)}",
    )
    return f"{_marks([node.node_id])} {_quoted(node.claim)}: " + "; ".join(
        d for d in details if isinstance(d, str) and d
    )


def answer(found: Answer) -> str:
    known = found.answer is not Truth.UNKNOWN
    sections = {"established": found.established, "missing evidence": found.missing_evidence, "not met": found.unmet}
    premises = [f"{title}: {_quoted(formula)}" for title, formulas in sections.items() for formula in formulas]
    return _lines(
        f"{found.answer if known else 'cannot tell'} ({found.status}) {_marks(found.node_ids)}".rstrip(),
        *_within_budget([", ".join(f"?{n} = {_quoted(v)}" for n, v in way.items()) for way in found.values], "values"),
        *_within_budget(premises, "premises"),
        not found.complete and "The rules have yet to meet the latest changes, so `ask` again later.",
        "Unknown is not false. Say that you cannot tell, and what is missing. `why` shows a belief's formula."
        if found.status is Status.INSUFFICIENT
        else advice.on_status(found.status),
    )


def noted(node: Node) -> str:
    headline = f"{_marks([node.node_id])} is your note, and is {_standing(node.status, node.reason)}."
    if node.status is not Status.CONDITIONAL:
        return _lines(headline, advice.on_status(node.status))
    marks = _marks(node.parent_node_ids)
    return _lines(headline, marks and f"It rests on {marks}, falls if any of them does, and confirms nothing.")


def remembered(result: Outcome, is_quoted: bool) -> str:
    if result.refused:
        what = "Nothing was remembered" if result.status is Status.REJECTED else "The claim failed its check"
        failure = f" {result.failure} {result.failure.description}:" if result.failure else ""
        return refusal(
            f"{what}.{failure} {sentence(result.reason or '')}", advice.on_memory(result.status, result.failure)
        )
    mark = _marks(list(result.nodes.values()))
    if not is_quoted:
        return f"{mark} is {_standing(result.status, result.reason)}. `recall` shows a note only with `conditional`."
    headline = f"{mark} is your memory, and is {_standing(result.status, result.reason)}."
    return _lines(headline, advice.ON_STANDING.get(result.status, "It does not stand. `why` shows the cause."))


def outcome(result: Outcome, inputs: Sequence[Node] = ()) -> str:
    """A record with no steps is told how its `inputs` stand."""
    standing = {node.node_id: f", {_standing(node.status, node.reason)}" for node in inputs}
    named = [
        f"{_marks([node_id])} is {_quoted(name, 80)}{standing.get(node_id, '')}"
        for name, node_id in result.nodes.items()
    ]
    nodes = _within_budget(named, "nodes")
    if result.refused:
        what = "Rejected, and no node was stored" if result.status is Status.REJECTED else "The check failed"
        where = f" at step {_quoted(result.failed_node, 80)}" if result.failed_node else ""
        failure = f"{result.failure} {result.failure.description}: " if result.failure else ""
        return refusal(
            _lines(f"{what}{where}. {failure}{sentence(result.reason or '')}", *nodes),
            advice.on_refusal(result.status, result.failure),
        )
    if result.belief_id is None:
        return _lines(f"The record has no steps, so nothing was concluded ({result.status}).", *nodes)
    headline = f"The conclusion is {_standing(result.status, result.reason)}."
    return _lines(headline, *nodes, advice.on_status(result.status))


def solution(found: Solution) -> str:
    said = [_printable(line, _WORDS) for line in found.text.split("\n")]
    text = _lines(*_within_budget(said, "lines"))
    if found.status is SolverStatus.FORMALIZATION_FAILED:
        return refusal(text, f"Correct those formulas, and call `solve` again. {advice.FORMULAS}")
    if found.status in (SolverStatus.UNKNOWN, SolverStatus.TIMEOUT):
        return _lines(text, "This is no answer. Call `solve` with smaller sets, or say that you cannot tell.")
    return _lines(
        text,
        "This holds for the formulas as you wrote them. The ledger's beliefs played no part.",
        found.recorded and outcome(found.recorded),
        found.not_recorded and f"Nothing was recorded: {sentence(found.not_recorded)}",
    )


def changes(changed: Sequence[Change], dry_run: bool) -> str:
    listed = [f"{_marks([c.node_id])} {_quoted(c.claim, 200)}: was {c.was}, now {c.status}" for c in changed]
    headline = "Nothing was written. These would change:" if dry_run else "Retracted. These changed:"
    return (
        _lines(headline, *_within_budget(listed, "nodes")) if changed else "No status changes: it is already retracted."
    )


def use(node_id: int, recorded: Use) -> str:
    return _lines(
        f"{_marks([node_id])} is recorded as used, while its belief is {recorded.status}.",
        "If that changes, the ledger's feed reports this use."
        if recorded.status is Status.SUPPORTED
        else advice.on_status(recorded.status),
    )


def refusal(problem: str, instead: str) -> str:
    return f"{problem}\nInstead: {instead}"


def sentence(message: str) -> str:
    """One of the ledger's own messages: on one line, with marks for its nodes, and with no command to run."""
    text = _printable(advice.without_commands(message), 2 * _WORDS)
    for _ in range(2):  # The second of "node 1 and node 2" is known by the mark before it.
        text = _NAMED.sub(lambda found: found[1] + _marks([int(each) for each in found[2].split(",")]), text)
    return text


def _standing(status: Status, reason: str | None) -> str:
    return f"{status} ({sentence(reason)})" if reason else status.value


def _marks(node_ids: Sequence[int]) -> str:
    more = f" and {len(node_ids) - _LISTED:,} more" if len(node_ids) > _LISTED else ""
    return " ".join(f"[ledger:{node_id}]" for node_id in node_ids[:_LISTED]) + more


def _quoted(words: str | None, most: int = _WORDS) -> str:
    if words is None:
        return "(erased)"
    while len(shown := quoted(words, most)) > 2 * _WORDS:  # An escape is longer than its character.
        most //= 2
    return shown


def _printable(text: str, most: int) -> str:
    shown = "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text[: most + 1])
    return shown if len(shown) <= most else shown[:most] + "…"


def _within_budget(lines: Sequence[str], what: str) -> Sequence[str]:
    spent = 0
    for place, line in enumerate(lines):
        spent += len(line) + 1
        if place and spent > BUDGET:
            return [*lines[:place], f"Left out: {len(lines) - place:,} more {what}."]
    return lines


def _lines(*lines: object) -> str:
    """Whatever is not text is a line whose condition did not hold."""
    return "\n".join(line for line in lines if isinstance(line, str) and line)
