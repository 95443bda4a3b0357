"""The shape of a task: what it states, what it asks, and how closely the two are tied."""

import re
from collections import Counter
from dataclasses import dataclass

from ledger.logic.router import cues
from ledger.logic.router.readings import plain
from ledger.logic.router.routes import RouteReason as Reason

_SENTENCE_END = re.compile(r"(?<=[.?!;])[\"')]?\s+|\n+|:\s+|\s[-–—]+\s")
_CLAUSE_END = re.compile(r",\s+(?:and |but |so )?|\s(?:and|but|while|whereas|so that|such that|so)\s")
_LEAD_IN = re.compile(
    r"^(?:(?:please|so|then|now|ok|okay|and|but|also|just|hey|hi|therefore),? |(?:can|could|would) you |help me "
    r"|i'd like you to )+"
)
_CLOSED = (
    r"who|whose|whom|which|where|when|is|are|was|were|does|do|did|can|could|may|must|will|has|have|am|what|what's"
    r"|who's|in (?:what|which)|how many"
)
_QUESTION = re.compile(rf"(?:{_CLOSED}|how|why|should|would)\b")
_ASKS_FACT = re.compile(
    rf"(?:{_CLOSED}|would|(?:tell me|check|decide|say|verify|confirm)|find|identify|list|name|work out|figure out)\b"
)
_COMMAND = re.compile(
    r"(?:find|give|build|make|create|produce|propose|design|list|generate|show|pick|choose|check|verify|confirm"
    r"|decide|determine"
    r"|work out|figure out|sort out|come up|draw up|tell|say|prove|identify|calculate|compute|convert|evaluate|help"
    r"|complete"
    r"|true or false|derive|deduce|name|minimi[sz]e|maximi[sz]e|(?:i|we) (?:need|want) (?:an?|to know))\b"
)
_COMMON = re.compile(
    r"the|and|but|not|are|was|were|has|have|had|does|did|can|could|may|must|will|would|should|that|this|these|those"
    r"|with|for|from|who|what|which|when|where|how|why|all|any|some|every|each|then|than|they|them|their|there|his|her"
    r"|its|our|your|it|we|he|you|she|also|only|into|about|been|being|just|very|more"
)
# At the start of a sentence a capital proves nothing, unless a verb follows at once.
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w*|\b[A-Z]\w+(?= (?:is|has|can|must|only|won't|and [A-Z])\b|'s )")
_BOUNDS = frozenset({Reason.CARDINALITY, Reason.NUMERIC_BOUNDS, Reason.FORMAL_NOTATION, Reason.PUZZLE})
_LISTED = re.compile(r"(?:\b\w+, ){2}(?:and |or )?\w|\b[A-Z]\w*, [A-Z]\w* (?:and|or) [A-Z]")


@dataclass(frozen=True, slots=True)
class Shape:
    """`constraints` counts clauses that state something exact; a vague clause is not one, unless it has a bound.

    `recurring` counts terms that come up in two clauses or more. `grounded` is whether the request is mostly put in
    terms that the rest has introduced. Both mark a closed world, as `names` and `numbers` do.
    """

    words: str
    request: str
    kinds: frozenset[Reason]
    asks: frozenset[Reason]
    constraints: int
    statements: int
    requests: int
    recurring: int
    grounded: bool
    vague: bool
    names: int
    numbers: int


def shape_of(text: str) -> Shape:
    text = re.sub(r"(\w{40})\w+", r"\1", text)  # No cue is so long, and some backtrack within a word.
    stated: list[str] = []
    asked: list[str] = []
    qualifiers: list[str] = []
    last: list[str] = []
    for sentence in filter(None, map(plain, _SENTENCE_END.split(text))):
        clauses = [_LEAD_IN.sub("", clause) for clause in _CLAUSE_END.split(sentence)]
        start = _request_start(clauses, sentence.endswith("?"))
        last = clauses
        stated += clauses[:start]
        asked += clauses[start:]
        qualifiers += _qualifiers(clauses[start:])

    if not asked:  # A request in no known form usually comes last.
        asked = last
    # In "Bob is nice, and nice people are quiet", the task itself says what the vague word does.
    uses = Counter(word for clause in stated for word in set(cues.VAGUE.findall(clause)))
    defined = {word for word, count in uses.items() if count > 1}
    found = [_constraints_in(clause, defined) for clause in stated + qualifiers]
    kinds = set[Reason]().union(*found)
    if _LISTED.search(text) and any(found):
        kinds.add(Reason.FINITE_ASSIGNMENT)
    asks = {reason for reason, cue in cues.EXACT_REQUESTS.items() if any(map(cue.search, asked))}
    if any(cues.JUDGEMENT.search(clause) and not cues.PROCEDURAL.match(clause) for clause in asked):
        asks.add(Reason.ASKS_JUDGEMENT)
    elif not asks and any(map(_ASKS_FACT.match, asked)):
        asks.add(Reason.ASKS_FACT)

    words, request = plain(text), " ".join(asked)
    introduced = Counter(term for clause in stated for term in _terms(clause))
    wanted = _terms(request)
    return Shape(
        words=words,
        request=request,
        kinds=frozenset(kinds),
        asks=frozenset(asks),
        constraints=sum(min(len(each), 2) if each & _BOUNDS else bool(each) for each in found),
        statements=len(stated),
        requests=len(asked),
        recurring=sum(count + (term in wanted) > 1 for term, count in introduced.items()),
        grounded=bool(wanted) and 2 * len(wanted & introduced.keys()) >= len(wanted),
        vague=_is_vague(words, defined),
        names=len({name for name in _NAME.findall(text) if name != "I" and not _COMMON.fullmatch(name.lower())}),
        numbers=len(re.findall(r"\d+(?:[.,:]\d+)*", words)),
    )


def _request_start(clauses: list[str], is_question: bool) -> int:
    """A request runs from its first clause to the end of its sentence."""
    arranges = cues.EXACT_REQUESTS[Reason.ASKS_ARRANGEMENT]
    for place, clause in enumerate(clauses):
        may_ask = is_question or (place == 0 and not clause.startswith("when"))
        commands = _COMMAND.match(clause) or (
            (arranges.match(clause) or cues.JUDGEMENT.match(clause))
            and not re.match(r"\w+ \w+ (?:is|has|must|needs)\b", clause)
        )
        if commands or (may_ask and _QUESTION.match(clause)):
            return place
    return 0 if is_question else len(clauses)


def _qualifiers(request: list[str]) -> list[str]:
    """The parts of a request that state things: "Seat them so that ...", "Is it possible, if ...?"."""
    if not request:
        return []
    head = re.split(r" (?=(?:if|given|with|without|where|when|that|using|subject to|assuming) )", request[0])
    return [*(head if _constraints_in(head[0], set()) & _BOUNDS else head[1:]), *request[1:]]


def _constraints_in(clause: str, defined: set[str]) -> set[Reason]:
    kinds = {reason for reason, cue in cues.CONSTRAINTS.items() if cue.search(clause)}
    return kinds & _BOUNDS if _is_vague(clause, defined) else kinds


def _is_vague(words: str, defined: set[str]) -> bool:
    return not defined.issuperset(cues.VAGUE.findall(words))


def _terms(clause: str) -> set[str]:
    """Content words, cut to a rough stem. Single letters count, since puzzles name things with them."""
    words = re.findall(r"\b(?:[^\W\d]\w{2,}|[a-z]\d|(?<!')[b-hj-z])\b", clause)
    return {word.removesuffix("s")[:5] for word in words if not _COMMON.fullmatch(word)}
