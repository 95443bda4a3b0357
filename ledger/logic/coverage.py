"""Holds a problem's spans against its text. Case, spacing and punctuation are ignored, and no solver is asked."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from ledger.logic.problems import Contract
from ledger.logic.solutions import Code, Diagnostic, Severity

_WORD = re.compile(r"[^\W_]+|[<>=≤≥≠]")
_ELISION = re.compile(r"\.\.\.|…")
_SENTENCE_END = re.compile(
    r"""[.!?]+["'\u201d\u2019)]*(?:\s|$)|[。\uff01\uff1f]|\n(?=\s*(?:\n|[-*•]\s|\(?\w{1,3}[.)]\s))"""
)
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|vs|e\.g|i\.e)$")
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\(?(?:\d+|[a-z])[.)])(?:\s+|$)")
_RULE_WORD = re.compile(
    r"\b(?:not|no|never|nobody|none|neither|nor|cannot|unless|except|if|must|exactly|at least|at most"
    r"|only(?! (?:one|solution)\?)|before|after|without|different)\b|n['\u2019]t\b",
    re.IGNORECASE,
)
_REQUEST = re.compile(r"(?:please )?(?:find|solve|work out|draw up|determine|give me|tell me)\b", re.IGNORECASE)


def words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(unicodedata.normalize("NFC", text))]


def uncovered(problem: Contract) -> list[Diagnostic]:
    """The spans that are not in the text, then the sentences and clauses that no span covers."""
    if not problem.text:
        return []
    text = _Text(problem.text)
    # An assumption is what the text leaves unsaid, so its span need not be there.
    spans = [(rule.id, rule.source_span, True) for rule in problem.constraints]
    spans += [(rule.id, rule.source_span, False) for rule in problem.assumptions]
    spans += [
        (f"objectives[{n}]", aim.source_span, True) for n, aim in enumerate(problem.objectives) if aim.source_span
    ]
    found = [
        Diagnostic(Severity.WARNING, Code.SPAN_NOT_FOUND, where, f'the text does not say "{span}"')
        for where, span, required in spans
        if not text.cover(span) and required
    ]
    sets = [
        [words(str(value)) for value in values] for values in problem.entities.values() if isinstance(values, tuple)
    ]
    introduced: set[int] = set()
    for sentence, gaps in text.sentences():
        if gaps is None:
            harmless = _introduces(sentence, sets, introduced) or sentence.endswith(":") or _asks(sentence)
            harmless = harmless and not _RULE_WORD.search(sentence)
            missed = [] if harmless or (problem.query and _asks(sentence)) else [sentence]
        else:
            missed = [gap for gap in gaps if _RULE_WORD.search(gap)]
        found += [Diagnostic(Severity.WARNING, Code.UNCOVERED, "text", f'no constraint covers "{x}"') for x in missed]
    return found


class _Text:
    def __init__(self, text: str) -> None:
        self._text = unicodedata.normalize("NFC", text)
        self._tokens = list(_WORD.finditer(self._text))
        self._words = [token[0].casefold() for token in self._tokens]
        self._covered: set[int] = set()
        self._places: dict[str, list[int]] = {}
        for place, word in enumerate(self._words):
            self._places.setdefault(word, []).append(place)

    def cover(self, span: str) -> bool:
        """Mark one occurrence of a span, and say whether there is one. `...` in it skips words."""
        pieces = [piece for part in _ELISION.split(span) if (piece := words(part))]
        starts = self._occurrences(pieces[0], 0) if pieces else []
        # Words that occur twice may be quoted by two constraints, one for each place.
        for first in sorted(starts, key=lambda run: self._covered.issuperset(run)):
            taken = list(first)
            for piece in pieces[1:]:
                if not (later := self._occurrences(piece, taken[-1] + 1)):
                    break
                taken += later[0]
            else:
                self._covered.update(taken)
                return True
        return False

    def sentences(self) -> Iterator[tuple[str, list[str] | None]]:
        """Each sentence with the stretches of it that are not covered, or with None if no word of it is."""
        place = 0
        for start, end in self._bounds():
            runs: list[list[re.Match[str]]] = [[]]
            while place < len(self._tokens) and (token := self._tokens[place]).start() < end:
                if place in self._covered:
                    runs.append([])
                elif token.start() >= start:
                    runs[-1].append(token)
                place += 1
            if any(runs):
                gaps = [self._quote(run[0].start(), run[-1].end()) for run in runs if run]
                yield self._quote(start, end), gaps if len(runs) > 1 else None

    def _occurrences(self, piece: list[str], start: int) -> list[range]:
        places = (place for place in self._places.get(piece[0], ()) if place >= start)
        return [
            range(place, place + len(piece)) for place in places if self._words[place : place + len(piece)] == piece
        ]

    def _bounds(self) -> Iterator[tuple[int, int]]:
        stops = _SENTENCE_END.finditer(self._text)
        ends = [
            stop.end() for stop in stops if not _ABBREVIATION.search(self._text, max(stop.start() - 5, 0), stop.start())
        ]
        for start, end in zip([0, *ends], [*ends, len(self._text)], strict=True):
            mark = _LIST_MARK.match(self._text, start, end)
            yield mark.end() if mark else start, end

    def _quote(self, start: int, end: int) -> str:
        return " ".join(self._text[start:end].split())


def _asks(sentence: str) -> bool:
    return sentence.endswith("?") or _REQUEST.match(sentence) is not None


def _introduces(sentence: str, sets: Sequence[Sequence[list[str]]], introduced: set[int]) -> bool:
    """Whether this is the first sentence to list the whole of some set, and singles out no value of another."""
    said = " ".join(word for word in words(sentence) if word not in ("and", "or", "the"))
    listed = set()
    for place, values in enumerate(sets):
        names = [re.escape(" ".join(value)) for value in values]
        named = [re.search(rf"\b{name}\b", said) for name in names]
        if all(named) and re.search(rf"(?:\b(?:{'|'.join(names)})\b ?){{{len(names)}}}", said):
            listed.add(place)
        elif any(named) and not any(set(map(tuple, values)) < set(map(tuple, other)) for other in sets):
            return False
    first = not listed <= introduced
    introduced |= listed
    return first
