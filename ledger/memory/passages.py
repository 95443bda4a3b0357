"""Cuts a text into passages: between paragraphs where it can, else between sentences, lines or words."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from ledger.limits import PASSAGE_CHARACTERS
from ledger.search.sentences import cut_after, lines, sentences

_BLANK_LINE = re.compile(r"\n(?:[^\S\n]*+\n)++")
_LEADS_IN = re.compile(r"(?:#[^\n]*|\[[^\n]*\]|.*:)\s*", re.DOTALL)
# A comment in a file looks like a Markdown heading, but seldom has a blank line after it.
_HEADING = re.compile(r"\s*(?:#{1,6} +(.+)\n\s*\n|(\[[^\]\n]+\]+)[ \t]*$|#)", re.MULTILINE)
_OPENING = 24
_CUTS: Sequence[Callable[[str], list[str]]] = (
    sentences,
    lines,
    partial(cut_after, re.compile(r"\s++")),
    partial(cut_after, re.compile(rf"(?s).{{1,{PASSAGE_CHARACTERS - 1}}}[,;，、]|.{{1,{PASSAGE_CHARACTERS}}}")),
)


def packed(text: str) -> list[str]:
    """As few passages as keep each paragraph whole that can be."""
    known = _Known(())
    return _trimmed(_joined(part for paragraph in _paragraphs(text) for part in _split(paragraph, known)))


def by_paragraph(text: str, earlier: Callable[[], Iterable[str]]) -> list[tuple[str, str]]:
    """Each passage and its section, for a text with versions. An edit must change only the passages that it touches.

    So no passage spans paragraphs, and a long one is cut around the `earlier` passages that it still has.
    """
    paragraphs = list(_paragraphs(text))
    known = _Known(earlier() if any(map(_is_long, paragraphs)) else ())
    found, section = [], ""
    for paragraph in paragraphs:
        place = 0
        while heading := _HEADING.match(paragraph, place):
            section, place = (heading[1] or heading[2] or "").strip(), heading.end()
        found += [(passage, section) for passage in _trimmed(_split(paragraph, known))]
    return found


class _Known:
    """Earlier passages, the most wanted first."""

    def __init__(self, passages: Iterable[str]) -> None:
        self._places = {passage: place for place, passage in enumerate(passages)}
        self._openings = {passage[:_OPENING] for passage in self._places}

    def length_at(self, pieces: Sequence[str], start: int) -> int:
        """How many pieces from `start` on make one of them. 0 if none do."""
        text, found = "", {}
        for end in range(start, len(pieces)) if self._places else ():
            text = (text + pieces[end]).lstrip()
            if (place := self._places.get(text.rstrip())) is not None:
                found[place] = end + 1 - start
            if _is_long(text) or (len(text) >= _OPENING and text[:_OPENING] not in self._openings):
                break
        return found[min(found)] if found else 0


def _paragraphs(text: str) -> Iterator[str]:
    """A heading, or a line that ends in a colon, stays with what it introduces."""
    lead = ""
    for paragraph in cut_after(_BLANK_LINE, text):
        if lead and _is_long(lead + paragraph) and not _is_long(paragraph):
            yield lead
            lead = ""
        lead += paragraph
        if _is_long(lead) or not _LEADS_IN.fullmatch(paragraph):
            yield lead
            lead = ""
    if lead:
        yield lead


def _split(paragraph: str, known: _Known) -> Iterator[str]:
    pieces = list(_pieces(paragraph, _CUTS)) if _is_long(paragraph) else [paragraph]
    start = place = 0
    while place < len(pieces):
        if length := known.length_at(pieces, place):
            yield from _joined(pieces[start:place])
            yield "".join(pieces[place : place + length])
            start = place + length
        place += length or 1
    yield from _joined(pieces[start:])


def _pieces(text: str, cuts: Sequence[Callable[[str], list[str]]]) -> Iterator[str]:
    for piece in cuts[0](text):
        yield from _pieces(piece, cuts[1:]) if _is_long(piece) else (piece,)


def _joined(parts: Iterable[str]) -> Iterator[str]:
    passage = ""
    for part in parts:
        if _is_long(passage + part):
            yield passage
            passage = ""
        passage += part
    yield passage


def _is_long(text: str) -> bool:
    return len(text) > PASSAGE_CHARACTERS and len(text.rstrip()) > PASSAGE_CHARACTERS


def _trimmed(parts: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, parts)))
