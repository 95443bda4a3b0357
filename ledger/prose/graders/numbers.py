"""What a claim takes for granted about its parents' numbers. Entailment models cannot work it out, so they are told."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations

_VERSION = re.compile(r"\b([^\W\d]\w*) v?(\d{1,9}(?:\.\d{1,9})+)\b")
_OF_AGE = re.compile(r"(?i)\b(?:old(?:er)?|newer|outdated|predates|more recent|(?:earlier|later) (?:than|version))\b")
_VERSION_BOUND = re.compile(r"\b(?:than|predates) (?:[^\W\d]\w* )?v?(\d{1,9}(?:\.\d{1,9})+)\b")
_QUANTITY = r"(?<![\w.,:-])(\d{1,15}(?:\.\d{1,9})?)(%| [a-zA-Z]+\b)"
_BOUND = re.compile(rf"\b(?:(?:more|less|fewer) than|over|under|above|below) {_QUANTITY}")
_WHOLLY = {
    "full": re.compile(r"(?i)\b100 ?(?:%|percent)(?! (?:free|idle|available|empty|unused|packet))"),
    "empty": re.compile(r"(?i)(?<![\d.,])0 ?(?:%|percent)(?! (?:free|idle|available|empty|unused))"),
}
_MOST = 6


def lemmas(claim: str, parents: Sequence[str]) -> list[str]:
    """True sentences, whatever the claim says. The claim only decides which are worth stating."""
    return list(dict.fromkeys(_lemmas(claim, " ".join(parents))))[:_MOST]


def _lemmas(claim: str, given: str) -> Iterator[str]:
    for word, pattern in _WHOLLY.items():
        if re.search(rf"(?i)\b{word}\b", claim) and (found := pattern.search(given)):
            yield f"To be at {found[0]} is to be {word}."
    versions = _VERSION.findall(given)[:_MOST] if _OF_AGE.search(claim) else []
    versions += [(name, bound) for name, _ in versions[:1] for bound in _VERSION_BOUND.findall(claim)[:_MOST]]
    for (name, one), (other_name, other) in combinations(versions, 2):
        older, newer = sorted((one, other), key=_parts)
        if name.lower() == other_name.lower() and _parts(newer)[: len(_parts(older))] != _parts(older):
            yield f"{name} {older} is older than {name} {newer}."
    for bound, unit in _BOUND.findall(claim)[:_MOST]:
        for value, its_unit in re.findall(_QUANTITY, given)[:100]:
            if its_unit == unit and Decimal(value) != Decimal(bound):
                side = "more than, over and above" if Decimal(value) > Decimal(bound) else "less than, under and below"
                yield f"{value}{unit} is {side} {bound}{unit}."


def _parts(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
