"""A guard against giving what one person said to the person that they were speaking to."""

import re

from ledger.core.vocabulary import Failure
from ledger.prose.graders.guards.objections import Objection
from ledger.prose.graders.guards.words import content

_NAME = r"([A-Z][a-z]{2,})"
_SPOKEN_TO = re.compile(rf"(?:,|\b(?i:hey|hi|hello|thanks|yo|dear|congrats|sorry)) {_NAME}(?=[,.!?]| -|$)")
_YOU = re.compile(r"(?i)\byour?\b")
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|me|my|we|our)\b")


def wrong_speaker(claim: str, words: str, speaker: str, earlier_speaker: str | None) -> Objection | None:
    """The claim begins with the name of the other party, of whom the speaker says nothing of the kind."""
    subject = re.match(rf"{_NAME}\b", claim)
    if not subject or subject[1] in speaker.split():
        return None
    name, rest = subject[1], _SPOKEN_TO.sub("", words)
    others = [*_SPOKEN_TO.findall(words), *(earlier_speaker or "").split()[:1]]
    if not any(name.startswith(other) for other in others) or re.search(rf"\b{name}\b(?!,)", rest):
        return None
    told = (sentence for sentence in re.findall(r"[^.!?]+[.!?]?", rest) if not sentence.endswith("?"))
    about_them = " ".join(each for each in told if _YOU.search(each) and not _FIRST_PERSON.search(each))
    if speaker not in claim and content(about_them.lower()) & content(claim.lower()):
        return None
    reason = f"these are not the words of {name[:60]}, and do not say this of them. Check who is speaking"
    return Objection("speaker", Failure.INVALID_JOIN, reason)
