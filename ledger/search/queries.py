"""Finding beliefs by their words, and by those of their evidence."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC

from ledger.core.beliefs import belief_fields
from ledger.core.vocabulary import Status
from ledger.db.session import Row, Session
from ledger.search.results import Found, Match

_SNIPPET = 200
_PAGE = 2000
_LEAD = 60
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"} | dict.fromkeys(
    "\u2010\u2012\u2013\u2212", "-"
)


def beliefs(session: Session, query: str, weakest: Status | None, limit: int, near: str) -> Found:
    """The best matches, passages aside, whose status is `weakest` or stronger. None takes every status."""
    rows = session.call("reader", "ledger_client.search", query, weakest and weakest.value, limit, near)
    wanted, left_out, conditional_left_out = rows[0][:3]
    matches = tuple(_match(session.name, row[4:]) for row in rows if wanted)
    return Found(matches, left_out, conditional_left_out, wanted - len(matches))


def _match(ledger: str, row: Row) -> Match:
    rank, matched_node_id, source, created_at, timestamp, reason, conditions, assumes, excerpt, terms = row[10:20]
    sources, doubted = row[20:]
    return Match(
        ledger,
        *belief_fields(row[:10]),
        rank,
        matched_node_id,
        excerpt and _snippet(excerpt, terms),
        source,
        created_at.astimezone(UTC),
        timestamp and timestamp.astimezone(UTC),
        reason,
        tuple(conditions),
        tuple(assumes),
        tuple(sources),
        doubted,
    )


def _snippet(excerpt: str, terms: Sequence[str]) -> str:
    """The words around the first of the terms that can be placed, or else the opening ones."""
    folded = _folded(excerpt)
    found = next(filter(None, (re.search(_spelling(term), folded) for term in terms)), None)
    place = _unfolded(excerpt, found.start()) if found else 0
    start = max(0, min(place - _LEAD, len(excerpt) - _SNIPPET))
    end = start + _SNIPPET
    # Half of an identifier would read as another one.
    words = excerpt[start:end]
    if end < len(excerpt) and not excerpt[end].isspace():
        words = re.sub(r"(?<=\s)\S{1,40}$", "", words)
    if start and not excerpt[start - 1].isspace():
        words = re.sub(r"^\S{1,40}\s", "", words)
    return ("…" if start else "") + " ".join(words.split()) + ("…" if end < len(excerpt) else "")


def held(text: str, terms: Sequence[str]) -> int:
    """How many of some terms a text has."""
    folded = _folded(text)
    return sum(bool(re.search(_spelling(term), folded)) for term in terms)


def _spelling(term: str) -> str:
    if not term.isascii():
        return re.escape(_folded(term))
    term = term.removeprefix("^")
    if re.search("[0-9]", term):
        return rf"(?<![a-z0-9])v?{re.escape(term)}(?![a-z0-9]|[-.][0-9])"
    # A stem begins its word, but for its last letter: "retry" has the stem "retri", and "making" has "make".
    return "(?<![a-z0-9])" + re.escape(re.sub("(?<=...)[ie]$", "", term))


def _folded(text: str) -> str:
    """As the index folds it."""
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    for letter, plain in _PLAIN.items():
        text = text.replace(letter, plain)
    return text


def _unfolded(text: str, place: int) -> int:
    """Where a place in the folded text is in the text itself. Folding changes lengths, so it is found by halving."""
    start, end = 0, len(text)
    while end - start > 1:
        middle = (start + end) // 2
        length = len(_folded(text[start:middle]))
        if place < length:
            end = middle
        else:
            start, place = middle, place - length
    return start


def index_some(session: Session) -> None:
    """Before a search. It does not wait, and the search finds the same without it."""
    session.call("reader", "ledger_client.index_words", _PAGE, True)


def index_words(session: Session, should_stop: Callable[[], bool] = lambda: False) -> int:
    """Index the nodes written since last time, and return how many."""
    indexed = 0
    while not should_stop():
        ((page,),) = session.call("reader", "ledger_client.index_words", _PAGE, False)
        indexed += page
        if page < _PAGE:
            break
    return indexed
