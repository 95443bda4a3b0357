"""Finds the answer in what a model wrote. Where there could be two, there is none."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from ledger.llm.calls import ModelFault
from ledger.llm.errors import ModelError

_THOUGHT = re.compile(r"\s*<(think|thinking)>.*?(</\1>|\Z)", re.DOTALL)
# Some chat templates write the opening tag themselves. A closing tag inside a JSON string cannot end a line.
_UNOPENED_THOUGHT = re.compile(r".*?</think>[ \t\r]*\n", re.DOTALL)
# Also the start of a malformed object, so that a sound part of one is never taken for the whole.
_OBJECT = re.compile(r"""\{\s*(["'/]|\w+\s*:)""")
_DECLINING = re.compile(
    r"(I['’]m sorry|I am sorry|Sorry|I apologi[sz]e)?[,.]? ?(but )?I (can['’]t|cannot|won['’]t|am unable to) "
    r"(help|assist|comply)\b",
    re.IGNORECASE,
)
_SCORE = re.compile(r"(?:(?:probability|score)\s*[:=]\s*)?(\d*\.?\d{1,20})\s*(%?)\.?", re.IGNORECASE)


def without_thoughts(text: str) -> str:
    thought = _THOUGHT.match(text) or _UNOPENED_THOUGHT.match(text)
    return text[thought.end() if thought else 0 :].strip()


def declines(text: str) -> bool:
    """Whether this is a stock refusal, which most endpoints do not mark as one."""
    return bool(_DECLINING.match(text))


def json_object(text: str) -> dict[str, Any]:
    """The one JSON object in the text, whatever fences or chat surround it."""
    if text == "{}":
        return {}
    decoder = json.JSONDecoder(object_pairs_hook=_distinct, parse_float=_finite, parse_constant=_finite, strict=False)
    found: dict[str, Any] | None = None
    position = 0
    while start := _OBJECT.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            raise ModelError(ModelFault.UNREADABLE, "replied with malformed JSON", bad_reply=True) from None
        if found is not None and value != found:
            raise ModelError(ModelFault.UNREADABLE, "replied with several different JSON objects", bad_reply=True)
        found = value
    if found is None:
        raise ModelError(ModelFault.UNREADABLE, "replied with no JSON object", bad_reply=True)
    return found


def chance_of_yes(alternatives: Sequence[tuple[str, float]]) -> float | None:
    """P(yes) / (P(yes) + P(no)), from a token's log-probabilities. None unless the two hold most of the mass."""
    mass = {"yes": 0.0, "no": 0.0}
    for token, logprob in alternatives:
        if (word := token.strip(' \n"*.▁Ġ').lower()) in mass:
            mass[word] += math.exp(min(logprob, 0))
    total = mass["yes"] + mass["no"]
    return mass["yes"] / total if total > 0.5 else None


def stated_score(text: str) -> float | None:
    """A probability given as `{"probability": 0.8}`, `0.8` or `80%`."""
    score: object
    if bare := _SCORE.fullmatch(text):
        score = float(bare[1]) / (100 if bare[2] else 1)
    else:
        try:
            stated = json_object(text)
        except ModelError:
            return None
        score = stated.get("probability", stated.get("score"))
    if isinstance(score, int | float) and not isinstance(score, bool) and 0 <= score <= 1:
        return float(score)
    return None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number
