"""Finds the passages that hold a quote, whatever its spacing, letter case, quotation marks or emphasis."""

import re
import unicodedata
from itertools import accumulate

from ledger.core.vocabulary import Status
from ledger.db.session import Row, Session
from ledger.memory import reading
from ledger.search import passages
from ledger.search.results import Match

_QUOTATION_MARKS = re.compile("[\"'`´‘’‚‛“”„‟«»‹›′″ʼ「」『』*_]")
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]+|\S")
_ENDS = re.compile(r"^[\W_]+|[\W_]+$")
_PLACES_TRIED = 5


def holders(session: Session, quote: str, claim: str) -> list[int]:
    """One passage, or several in a row. The strongest source wins, then one that the claim names, then the newest."""
    wanted = _wanted(quote)

    def holding(words: str) -> list[Row]:
        rows = session.call("reader", "ledger_client.quotable_passages", words)
        return [row for row in rows if wanted in f" {_tokens(row[2])} "]

    # The index knows only whole words, and some scripts do not set those apart.
    rows = holding(quote) or ([] if quote.isascii() else holding(""))
    named = (row for row in rows if row[1] == rows[0][1] and _is_named(row[3], claim))
    node_id, status, *_ = next(named, rows[0] if rows else (None, None))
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


def nearest(session: Session, quote: str) -> list[passages.Hit]:
    """The best few passages that have some of its words, and the best that is supported."""
    hits = [hit for hit in passages.hits(session, quote) if not hit.by_memory]
    return hits[:_PLACES_TRIED] + [hit for hit in hits if hit.status is Status.SUPPORTED][:1]


def _is_named(source: str, claim: str) -> bool:
    role, _, name = source.partition(":")
    return role in ("user", "person") and holds(claim, name)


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
