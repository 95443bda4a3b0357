"""A passage as graders read it: with its speaker's name for "I", and with dates for "yesterday"."""

import re
from dataclasses import dataclass
from datetime import date

from ledger.core.verification import Parent
from ledger.prose.graders import dates

_SPEAKERS = {"user": "the user", "person": "the person", "agent": "the assistant"}
_FOR_I = {"i'm": "{} is", "i am": "{} is", "am i": "is {}", "i've": "{} has", "i have": "{} has", "i'll": "{} will"}
_FOR_I |= {"i haven't": "{} hasn't", "i don't": "{} doesn't", "i do": "{} does", "i'd": "{} would", "i": "{}"}
_FOR_I |= {"me": "{}", "myself": "{}", "my": "{}'s"}
_FOR_YOU = {"you're": "{} is", "you are": "{} is", "are you": "is {}", "you've": "{} has", "do you": "does {}"}
_FOR_YOU |= {"you'll": "{} will", "you'd": "{} would", "you": "{}", "your": "{}'s"}
# Within quotation marks, and on a line that begins with >, "I" is someone else.
_PRONOUN = re.compile(
    rf"""(?imx) "[^"\n]*" | “[^”\n]*” | (?<!\w)'[^\n]*?'(?!\w) | ^>.*
    | (?<![\w./-]) ({"|".join(_FOR_I | _FOR_YOU).replace(" ", "[ ]")}) (?![\w/-]|\.\w)"""
)
# These only lead up to something that the speaker says of themselves.
_OF_ONESELF = re.compile(
    r"""(?imx) (?: (?:^|(?<=[.!?][ ])) (?:please[ ])? (?:remember|note|keep[ ]in[ ]mind|don't[ ]forget)
                 | \b(?:as[ ]|like[ ])? i[ ] (?:already[ ])? (?:said|mentioned|told[ ]you|think|believe)
                   (?:[ ]before|[ ]earlier)? )
        (?:[ ]that|:|,)? [ ] (?=(?:i|my|we|our)\b)"""
)
# The "could" of a question that is tacked on says nothing of what comes before it.
_THEN_ASKS = re.compile(
    r"(?i)(?:,| -| —)(?: so| and)? "
    r"(?=(?:wh(?:at|ere|ich|o|y)|how|can|could|would|will|should|shall|do|any)\b[^.!?]{0,300}\?)"
)


@dataclass(frozen=True, slots=True)
class Speech:
    """`speaker` is None for a document or a tool, whose "I" could be anyone."""

    words: str
    speaker: str | None
    hearer: str | None
    said_on: date | None

    @classmethod
    def of(cls, passage: Parent, beside: Parent | None = None) -> "Speech":
        """Whoever spoke the turn `beside` it is taken to be its "you"."""
        speaker, other = _speaker(passage), _speaker(beside) if beside else None
        said_on = passage.timestamp.date() if passage.timestamp else None
        return cls(passage.claim.replace("’", "'"), speaker, None if other == speaker else other, said_on)

    def retold(self) -> str:
        words = (
            _PRONOUN.sub(self._named, _THEN_ASKS.sub(". ", _OF_ONESELF.sub("", self.words)))
            if self.speaker
            else self.words
        )
        return dates.dated(words, self.said_on) if self.said_on else words

    def occasion(self) -> str:
        """Who spoke, and when. A date that the words themselves give is not joined by another to mistake for it."""
        who = f"{self.speaker} is speaking" if self.speaker else "This was written"
        who += f" to {self.hearer}" if self.speaker and self.hearer else ""
        if self.said_on is None or dates.dated(self.words, self.said_on) != self.words:
            return f"{who}."
        return f"{who} on {dates.spelled(self.said_on)}."

    def _named(self, found: re.Match[str]) -> str:
        pronoun = (found[1] or "").lower()
        if pronoun in _FOR_I:
            return _FOR_I[pronoun].format(self.speaker)
        return _FOR_YOU[pronoun].format(self.hearer) if pronoun in _FOR_YOU and self.hearer else found[0]


def _speaker(passage: Parent) -> str | None:
    role, _, name = (passage.source or "").partition(":")
    return _SPEAKERS.get(role) and (_SPEAKERS[role] if name in (role, "assistant") else name)
