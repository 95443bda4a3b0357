"""A passage as graders read it: with its speaker's name for "I", and with dates for "yesterday"."""

import re
from dataclasses import dataclass
from datetime import date

from ledger.core.verification import Parent
from ledger.prose.graders import dates

_SPEAKERS = {"user": "the user", "person": "the person", "agent": "the assistant"}
_FOR_I = {
    "i'm": "{} is",
    "i am": "{} is",
    "am i": "is {}",
    "i've": "{} has",
    "i have": "{} has",
    "i haven't": "{} hasn't",
    "i don't": "{} doesn't",
    "i do": "{} does",
    "i'll": "{} will",
    "i'd": "{} would",
    "i": "{}",
    "me": "{}",
    "myself": "{}",
    "my": "{}'s",
    "mine": "{}'s",
}
# Within quotation marks, and on a line that begins with >, "I" is someone else.
_FIRST_PERSON = re.compile(
    rf"""(?im)"[^"\n]*"|“[^”\n]*”|(?<!\w)'[^\n]*?'(?!\w)|^>.*|(?<![\w./-])({"|".join(_FOR_I)})(?![\w/-]|\.\w)"""
)
# Asking to have something about oneself remembered is a way of saying it.
_OF_ONESELF = re.compile(
    r"(?i)\b(?:please )?(?:remember|note|keep in mind|don't forget)(?: that|:|,)? (?=(?:i|my|we|our)\b)"
)


@dataclass(frozen=True, slots=True)
class Speech:
    """`speaker` is None for a document or a tool, whose "I" could be anyone."""

    words: str
    speaker: str | None
    said_on: date | None

    @classmethod
    def of(cls, passage: Parent) -> "Speech":
        role, _, name = (passage.source or "").partition(":")
        speaker = _SPEAKERS.get(role) and (_SPEAKERS[role] if name in (role, "assistant") else name)
        return cls(passage.claim.replace("’", "'"), speaker, passage.timestamp and passage.timestamp.date())

    def retold(self) -> str:
        words = self.words
        if speaker := self.speaker:
            words = _FIRST_PERSON.sub(
                lambda found: _FOR_I.get((found[1] or "").lower(), "").format(speaker) or found[0],
                _OF_ONESELF.sub("", words),
            )
        return dates.dated(words, self.said_on) if self.said_on else words

    def occasion(self) -> str:
        """Who spoke, and when. A date that the words themselves give is not joined by another to mistake for it."""
        if self.said_on is None or dates.dated(self.words, self.said_on) != self.words:
            return f"{self.speaker or 'The text'} is speaking."
        return f"{self.speaker or 'The text'} is speaking on {dates.spelled(self.said_on)}."
