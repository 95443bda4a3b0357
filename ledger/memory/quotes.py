"""Finds the passages that hold a quote, whatever its spacing, letter case or quotation marks."""

import re
import unicodedata
from itertools import accumulate

from ledger.core.vocabulary import Status
from ledger.db.session import Session
from ledger.memory import reading
from ledger.search import passages
from ledger.search.results import Match

_QUOTATION_MARKS = re.compile("[\"'`´‘’‚‛“”„‟«»‹›′″ʼ「」『』]")
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|\S")
_ENDS = re.compile(r"^[\W_]+|[\W_]+$")
_PLACES_TRIED = 5


def holders(session: Session, quote: str) -> list[int]:
    """One passage, or several that follow each other. The strongest source wins, and then the newest."""
    wanted = _wanted(quote)
    rows = session.call("reader", "ledger_client.quotable_passages", quote)
    node_id, status = next((row[:2] for row in rows if wanted in f" {_tokens(row[2])} "), (None, None))
    if node_id and status == Status.SUPPORTED:
        return [node_id]
    hits = [hit for hit in passages.hits(session, quote) if not hit.by_memory]
    usable = [Status.SUPPORTED] if status == Status.CONDITIONAL else [Status.SUPPORTED, Status.CONDITIONAL]
    for hit in (hit for each in usable for hit in [hit for hit in hits if hit.status is each][:_PLACES_TRIED]):
        if found := _spanned(wanted, reading.around(session, hit.node_id, reach=len(quote) // 100 + 1, turns=False)):
            return found
    return [node_id] if node_id else []


def holds(text: str, quote: str) -> bool:
    return _wanted(quote) in f" {_tokens(text)} "


def nearest(session: Session, quote: str) -> tuple[Match, list[str]] | None:
    """The supported passage that has most of its words, and those words."""
    for hit in passages.hits(session, quote):
        if hit.status is Status.SUPPORTED and not hit.by_memory:
            return next(((match, hit.terms) for match in passages.read(session, [hit.node_id]).values()), None)
    return None


def _spanned(wanted: str, run: list[Match]) -> list[int]:
    texts = [f" {_tokens(match.claim or '')}" for match in run]
    if (start := f"{''.join(texts)} ".find(wanted)) < 0:
        return []
    ends = accumulate(map(len, texts))
    return [
        match.node_id
        for match, text, end in zip(run, texts, ends, strict=True)
        if end > start and end - len(text) < start + len(wanted) - 1
    ]


def _wanted(quote: str) -> str:
    """A model may end a quote with a full stop of its own."""
    tokens = _tokens(quote)
    return f" {_ENDS.sub('', tokens) or tokens or quote} "


def _tokens(text: str) -> str:
    folded = unicodedata.normalize("NFKC", _QUOTATION_MARKS.sub(" ", text)).casefold()
    return " ".join(_TOKEN.findall(re.sub("[\u2010-\u2015]", "-", folded)))
