"""Search, and the text in which its matches are served to an agent.

A match is one line. All that the ledger vouches for comes first, and stored text follows only as JSON strings.
"""

import re
from datetime import UTC, datetime

from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.llm.quotes import quote
from ledger.rules.contests import are_behind
from ledger.search import queries
from ledger.search.results import Found, Match, Recall

LIMITS = range(1, 201)
BUDGETS = range(300, 100_001)

_SHORTEST_LINE = 80
_SHORTEST_TEXT = 24
_CONDITIONS_SHOWN = 5
_SOURCES_SHOWN = 3
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))
# Wider than what a write takes for a mark, since a model is a less exact reader.
_OPENERS = r"\[\uff3b\u27e6\u3010\u3014"
_MARK = re.compile(rf"[{_OPENERS}](?:[^\w{_OPENERS}]|_)*(ledger)(?:([^\]{_OPENERS}]{{0,300}})\])?", re.IGNORECASE)
# `quote` escapes every <, lest it open a tag. In a formula's <, <= and <-> it cannot, and an agent has to copy those.
_OPERATOR = re.compile(r"(\\\\)|\\u003c(?== |-> | [\w'(-])")


def search(session: Session, query: str, every_status: bool, limit: int) -> Found:
    weakest = None if every_status else Status.SUPPORTED
    return queries.search(session, _query(query), weakest, _within("limit", limit, LIMITS))


def recall(session: Session, query: str, conditional: bool, budget: int) -> Recall:
    most = min(_within("budget", budget, BUDGETS) // _SHORTEST_LINE, LIMITS[-1])
    found = queries.search(session, _query(query), Status.CONDITIONAL if conditional else Status.SUPPORTED, most)
    total, now = len(found) + found.over_limit, datetime.now(UTC)
    behind = are_behind(session)
    room = budget - len("\n".join(_closing(found, conditional, total, total, behind)))
    lines: list[str] = []
    for match in found:
        # One long claim may not take the room of all the others.
        share = room if total == 1 else min(room, max(budget // 4, 400))
        line = _fitted(match, now, share - 1)
        if line is None:
            break
        lines.append(line)
        room -= len(line) + 1
    over_budget = total - len(lines)
    text = "\n".join(lines + _closing(found, conditional, total, over_budget, behind))
    return Recall(text, found.matches[: len(lines)], found.conditional_left_out, over_budget, behind)


def _closing(found: Found, conditional: bool, total: int, over_budget: int, behind: bool) -> list[str]:
    lines = []
    if not total:
        lines.append(f"No supported {'or conditional ' if conditional else ''}belief matches.")
    if over_budget:
        lines.append(f"Over the budget: {over_budget} more. Narrow the query.")
    if found.conditional_left_out:
        lines.append(f"Conditional matches left out: {found.conditional_left_out}. Ask with conditional=true.")
    if behind:
        lines.append("The rules are behind, and may yet contradict these.")
    return lines


def _fitted(match: Match, now: datetime, room: int) -> str | None:
    """The match's line, with its stored texts cut until it fits. None if too little of them would be left."""
    longest = room
    while len(line := _line(match, now, longest)) > room:
        if longest <= _SHORTEST_TEXT:
            return None
        longest = max(_SHORTEST_TEXT, longest * 9 // 10)
    return line


def _line(match: Match, now: datetime, longest: int) -> str:
    confirmations = match.independent_confirmations
    line = (
        f"[ledger:{match.node_id}] {match.status}, {match.epistemic_label}, "
        f"{_age(match.timestamp or match.created_at, now)}, assurance {match.assurance or 'none'}, "
        f"{confirmations} independent confirmation{'' if confirmations == 1 else 's'}, "
        f"from {_sources(match, longest)}: "
        f"{quoted(match.claim or '', longest)}"
    )
    if match.formula and match.formula != match.claim:
        line += f"; formula: {quoted(match.formula, longest)}"
    if match.snippet:
        mark = "" if match.matched_node_id == match.node_id else f" [ledger:{match.matched_node_id}]"
        line += f"; excerpt{mark}: {quoted(match.snippet, longest)}"
    if match.status is Status.CONDITIONAL:
        line += _conditions(match, longest)
    if match.doubted:
        line += "; its writer had doubts, which why shows"
    return line


def _sources(match: Match, longest: int) -> str:
    more = len(match.sources) - _SOURCES_SHOWN
    names = ", ".join(quoted(source, longest) for source in match.sources[:_SOURCES_SHOWN])
    return names + (f" and {more} more" if more > 0 else "")


def _conditions(match: Match, longest: int) -> str:
    others = [node_id for node_id in match.conditions if node_id != match.node_id]
    if others:
        more = len(others) - _CONDITIONS_SHOWN
        marks = " ".join(f"[ledger:{node_id}]" for node_id in others[:_CONDITIONS_SHOWN])
        text = f"; only if {marks}" + (f" and {more} more" if more > 0 else "")
    else:
        text = f"; because {quoted(match.reason or '', longest)}"
    if match.assumes:
        text += "; assumes " + ", ".join(quoted(assumed, longest) for assumed in match.assumes)
    return text


def quoted(text: str, longest: int) -> str:
    """A cut is told outside the quotes, and falls between words where it can: J-410 must not be served as J-41."""
    kept = text[:longest]
    cut = len(kept) < len(text)
    if cut:
        kept = re.sub(r"(?<=[^\w.-])[\w.-]{1,64}$", "", kept)
    shown = _OPERATOR.sub(lambda found: found[1] or "<", quote(_MARK.sub(r"(\1\2)", kept)))
    return shown + (" (cut short)" if cut else "")


def _age(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if seconds < -60:  # Less may be only the difference between two clocks.
        return f"dated {_span(-seconds)} ahead"
    return f"{_span(seconds)} old"


def _span(seconds: float) -> str:
    return next((f"{int(seconds // size)}{unit}" for unit, size in _UNITS if seconds >= size), "0s")


def _query(query: str) -> str:
    if not isinstance(query, str) or not query.strip():
        raise BadInput("query: give some words to look for")
    return query


def _within(field: str, value: int, bounds: range) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value not in bounds:
        raise BadInput(f"{field}: expected a whole number from {bounds[0]} to {bounds[-1]}")
    return value
