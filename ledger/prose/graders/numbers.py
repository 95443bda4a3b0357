"""What a claim takes for granted about its parents' numbers. Entailment models cannot work it out, so they are told."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import permutations

from ledger.prose.graders.guards.words import content

_DOTTED = r"v?(\d{1,9}(?:\.\d{1,9})+)\b"
_VERSION = re.compile(rf"\b((?:\w+ ){{0,8}}?)([^\W\d]\w*) {_DOTTED}")
_AGE = re.compile(rf"(?i)\b(?:(older|too old|earlier)|newer|too new|later)\b(?: than (?:[^\W\d]\w* )?{_DOTTED})?")
_QUANTITY = r"(?<![\w.,:-])(\d{1,15}(?:\.\d{1,9})?)(%| [a-zA-Z]+\b)"
_BOUND = re.compile(rf"\b((more than|over|above)|less than|fewer than|under|below) {_QUANTITY}")
_WHOLLY = {
    "full": re.compile(r"(?i)\b100 ?(?:%|percent)(?! (?:free|idle|available|empty|unused))"),
    "empty": re.compile(r"(?i)(?<![\d.,])0 ?(?:%|percent)(?! (?:free|idle|available|empty|unused))"),
}
_MOST = 6


def lemmas(claim: str, parents: Sequence[str]) -> list[str]:
    """True sentences that the claim needs. One the wrong way round gets none: their words would sway a model."""
    given = " ".join(parents)
    found = [*_whole(claim, given), *_by_age(claim, given), *_bounded(claim, given)]
    return list(dict.fromkeys(found))[:_MOST]


def _whole(claim: str, given: str) -> Iterator[str]:
    for word, pattern in _WHOLLY.items():
        if re.search(rf"(?i)\b{word}\b", claim) and (found := pattern.search(given)):
            yield f"To be at {found[0]} is to be {word}."


def _by_age(claim: str, given: str) -> Iterator[str]:
    """The version that the claim is about is the one whose words come before its "older" or "newer"."""
    if not (age := _AGE.search(claim)):
        return
    subject, versions = content(claim[: age.start()].lower()), _VERSION.findall(given)[:_MOST]
    versions += [("", name, age[2]) for _, name, _ in versions[:1] if age[2]]
    for (lead, name, one), (other_lead, other_name, other) in permutations(versions, 2):
        own, others = (content(words.lower()) & subject for words in (f"{lead} {one}", f"{other_lead} {other}"))
        is_subject = len(own) > len(others) or (other == age[2] and not others)
        parts = [(int(a), int(b)) for a, b in zip(one.split("."), other.split("."), strict=False) if int(a) != int(b)]
        if is_subject and name.lower() == other_name.lower() and parts and (parts[0][0] < parts[0][1]) == bool(age[1]):
            yield f"{name} {one} is {'older' if age[1] else 'newer'} than {name} {other}."


def _bounded(claim: str, given: str) -> Iterator[str]:
    for side, is_above, bound, unit in _BOUND.findall(claim)[:_MOST]:
        for value, its_unit in re.findall(_QUANTITY, given)[:100]:
            if its_unit == unit and Decimal(value).compare(Decimal(bound)) == (1 if is_above else -1):
                yield f"{value}{unit} is {side} {bound}{unit}."
