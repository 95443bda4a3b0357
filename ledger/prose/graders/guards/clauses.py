"""Text cut into clauses, each with its content words and the ways in which it falls short of a plain statement."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from ledger.prose.graders.guards import lexicon
from ledger.prose.graders.guards.words import content

# A longer run without punctuation is cut, which bounds the work of every pattern.
_LONGEST = 600


class Mark(Enum):
    NO_RECORD = lexicon.NO_RECORD
    REPORTED = lexicon.REPORTED
    PLANNED = lexicon.PLANNED
    FUTURE = lexicon.FUTURE
    MAYBE = lexicon.MAYBE
    CAN = lexicon.CAN
    USUALLY = lexicon.USUALLY
    SOME = lexicon.SOME


@dataclass(frozen=True, slots=True)
class Clause:
    """`words` leaves out the words that mark the clause, and the speaker of a report.

    `condition` is what the clause depends on: the "if" part of a rule.
    """

    text: str
    words: frozenset[str]
    marks: frozenset[Mark]
    condition: str = ""

    def has(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(self.text) is not None


_QUOTATION = re.compile(r"\S+ says '.*'", re.DOTALL)
_MONTH_OF_MAY = re.compile(r"(?<=\w )May\b|\b[Mm]ay(?= \d)")  # Once in lower case, it would be a hedge.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<![ap]\.m\.)(?<!\b[dm]r\.)\s+|\n\s*\n|\n(?=\W|\d)|;")
_ASIDE = re.compile(r", (?:which|who) ([^,]*)(?:,|$)")
_BREAK = re.compile(
    r",? \b(?:but|so(?! that| far)|therefore|hence|thus|whereas|although|though|however|while)\b,? |, (?:and|yet) "
    r"|, (?=maybe (?:you|we|i) )"
)
_IF_FIRST = re.compile(r"(?:if|when|whenever|every time|as long as|provided that) (.+?)(?:, then |,| then )(.+)")
_IF_LAST = re.compile(r"(.+?) (?:if|when|whenever|every time|as long as|provided that) (.+)")
_ARROW = re.compile(r"(.+?)(?:->|→| implies )(.+)")
_FRAMES = frozenset({Mark.REPORTED, Mark.NO_RECORD})


def clauses(text: str) -> list[Clause]:
    text = _MONTH_OF_MAY.sub("maytime", text)
    text = text.lower().replace("can't", "cannot").replace("won't", "will not").replace("n't", " not")
    # All that a source is quoted as saying is reported, however many sentences it has.
    quoted = _QUOTATION.fullmatch(text) is not None
    found: list[Clause] = []
    for sentence in dict.fromkeys(_sentences(text)):
        found += _of_sentence(sentence, quoted)
    return found


def _sentences(text: str) -> Iterator[str]:
    in_speech = False
    for piece in _SENTENCE_END.split(re.sub(r"([.!?])(['\"]) ", r"\2\1 ", re.sub(r"[^\S\n]+|\n\s+", " ", text))):
        sentence = " ".join(piece.split()).rstrip(".!?")
        for start in range(0, len(sentence), _LONGEST):
            yield ("said " if in_speech else "") + sentence[start : start + _LONGEST]
        in_speech ^= piece.count('"') % 2 == 1 and (in_speech or lexicon.REPORTED.search(piece) is not None)


def _of_sentence(sentence: str, quoted: bool) -> Iterator[Clause]:
    always = frozenset({Mark.REPORTED} if quoted else ())
    if aside := _ASIDE.search(sentence):
        head = sentence[: aside.start()]
        yield _clause(f"{' '.join(head.split()[-3:])} {aside[1]}", always | (_clause(head).marks & _FRAMES))
        sentence = head + sentence[aside.end() :]
    rule = _IF_FIRST.fullmatch(sentence) or _ARROW.match(sentence)
    if rule and not (sentence.startswith("when ") and lexicon.PAST.search(rule[2])):
        yield _clause(rule[2], always, condition=rule[1])
        return
    for part in _BREAK.split(sentence):
        if (rule := _IF_LAST.match(part)) and not lexicon.PAST.search(rule[1]):
            yield _clause(rule[1], always, condition=rule[2])
            continue
        inherited = always
        for conjunct in _conjuncts(part):
            clause = _clause(conjunct, inherited)
            inherited |= clause.marks & _FRAMES
            yield clause


def _conjuncts(text: str) -> Iterator[str]:
    """The text, cut at each "and" that has a verb on both sides."""
    current, *rest = text.split(" and ")
    for part in rest:
        if lexicon.VERB.search(part) and lexicon.VERB.search(current):
            yield current
            current = _subject(current) + part if lexicon.VERB.match(part) else part
        else:
            current += f" and {part}"
    yield current


def _subject(text: str) -> str:
    verb = lexicon.VERB.search(text)
    return text[: verb.start()] if verb else ""


def _clause(text: str, inherited: frozenset[Mark] = frozenset(), condition: str = "") -> Clause:
    marks = set(inherited)
    rest = text
    for mark in Mark:
        if cue := mark.value.search(rest):
            marks.add(mark)
            if mark is Mark.REPORTED:
                rest = _speech(rest, cue)
            elif mark is not Mark.NO_RECORD:
                rest = mark.value.sub(" ", rest)
            else:
                rest = rest[: cue.start()] + lexicon.NOTICING.sub(" ", cue[0]) + rest[cue.end() :]
    return Clause(text, content(rest), frozenset(marks), condition)


def _speech(text: str, cue: re.Match[str]) -> str:
    """What was said, without who said it."""
    before, after = text[: cue.start()], text[cue.end() :]
    if lexicon.SOURCE_FOLLOWS.fullmatch(cue[0]):
        return f"{before} {after.partition(',')[2] or ('' if content(before) else after)}"
    if not content(after):
        return before.rpartition(",")[0] or before
    is_speaker = not re.search(r"(?:\b(?:is|are|was|were|that|which)\b|,)", before) and not cue[0].endswith("ly")
    return after if is_speaker and not after.startswith(" to ") else before + after
