"""How a match is put to an agent.

It is one line. All that the ledger vouches for comes first, and stored text follows only as JSON strings.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from ledger.core.vocabulary import Label, Status
from ledger.search import queries, sentences
from ledger.search.results import Match
from ledger.text import quote

_SHORTEST_TEXT = 24
_CONDITIONS_SHOWN = 5
_SOURCES_SHOWN = 3
_PLACE = 60
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))
# Wider than what a write takes for a mark, since a model is a less exact reader.
_OPENERS = r"\[\uff3b\u27e6\u3010\u3014"
_MARK = re.compile(rf"[{_OPENERS}](?:[^\w{_OPENERS}]|_)*(ledger)(?:([^\]{_OPENERS}]{{0,300}})\])?", re.IGNORECASE)
# `quote` escapes every <, lest it open a tag. In a formula's <, <= and <-> it cannot, and an agent has to copy those.
_OPERATOR = re.compile(r"(\\\\)|\\u003c(?== |-> | [\w'(-])")


def passage_line(match: Match, cues: Sequence[Sequence[str]], room: int) -> str | None:
    """All of a passage or, if that does not fit, whole sentences: the one that has most of each cue's terms, and those
    around them. None if not even one fits.
    """
    text, source = match.claim or "", match.source or ""
    pieces = [part for sentence in sentences.sentences(text) for part in sentences.lines(sentence)]
    lead = f"[ledger:{match.node_id}] {match.status}, {quoted(source, len(source))} said"
    if match.source_ref and source.startswith(("document:", "tool:")):
        place = match.source_ref if len(match.source_ref) <= _PLACE else f"…{match.source_ref[-_PLACE:]}"
        lead += f" in {quoted(place, len(place))}"
    lead += f" on {match.timestamp:%Y-%m-%d at %H:%M} UTC"
    if match.replaced_by:
        lead += f", since replaced{' at least in part' * (len(pieces) > 1)} by [ledger:{match.replaced_by}]"
    tail = f"; because {quoted(match.reason, 200)}" if match.reason else ""
    if len(line := f"{lead}: {quoted(text, len(text))}{tail}") <= room:
        return line
    if min(map(len, pieces)) > room - len(lead):
        return None
    centres = [max(range(len(pieces)), key=lambda place: queries.held(pieces[place], cue)) for cue in cues] or [0]
    fitting = None
    for runs in sentences.around(pieces, centres):
        shown = " … ".join(quoted(run, len(run)) for run in runs)
        if len(line := f"{lead}, among other things: {shown}{tail}") > room:
            break
        fitting = line
    return fitting


def belief_line(match: Match, now: datetime, room: int) -> str | None:
    """The match's line, with its stored texts cut until it fits. None if too little of them would be left."""
    longest = room
    while len(line := _line(match, now, longest)) > room:
        if longest <= _SHORTEST_TEXT:
            return None
        longest = max(_SHORTEST_TEXT, longest * 9 // 10)
    return line


def _line(match: Match, now: datetime, longest: int) -> str:
    confirmations = match.independent_confirmations
    is_guess = match.source and match.epistemic_label is Label.SPECULATIVE
    checked = "checked by nobody" if is_guess else f"assurance {match.assurance or 'none'}"
    line = (
        f"[ledger:{match.node_id}] {match.status}, {match.epistemic_label}, "
        f"{_age(match.timestamp or match.created_at, now)}, {checked}, "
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
