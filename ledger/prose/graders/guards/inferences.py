"""Guards against forms of inference that do not hold, whatever they are about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ledger.core.vocabulary import Failure
from ledger.prose.graders.guards import lexicon
from ledger.prose.graders.guards.clauses import Clause, Mark
from ledger.prose.graders.guards.objections import Objection
from ledger.prose.graders.guards.weakened import SOME_MADE_ALL
from ledger.prose.graders.guards.words import content, stems

_UNSURE = frozenset({Mark.MAYBE, Mark.REPORTED, Mark.NO_RECORD})
_OR = re.compile(r"\bor\b(?! (?:more|less|fewer|later|earlier|so|not|above|below|higher|lower|equal)\b)")
_NAMED = re.compile(
    r"\b([^\W\d_]{1,40})[-_ ]?#?(\d+(?:\.\d+)*)\b(?![:%])"
    r"|\b([^\W\d_]{3,40}) ([b-hj-z]|a(?= (?:is|was|ha[sd]|\w+ed|ran)\b|$))\b(?![-'#])"
)
_RULE_FORMS = (
    re.compile(r"(?:all|every|each|any) (.+?) (?:is|are|has|have|(?=\w+s\b))(.+)"),
    re.compile(r"\w+s (?:that|who|with) (.+?) (?:are|get|will) (.+)"),
    re.compile(r"(.+?) (?:causes|leads to|results in|triggers) (.+)"),
)


def cause_from_sequence(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    cue = lexicon.CAUSE.search(claim.text) or lexicon.EFFECTED.search(claim.text)
    if not cue or claim.marks & _UNSURE:
        return None
    related = [parent for parent in parents if (parent.words | content(parent.condition)) & claim.words]
    if any(parent.condition or parent.has(lexicon.CAUSE) or parent.has(lexicon.EFFECTED) for parent in related):
        return None
    # "Ann restarted the cache" gives "Ann fixed the cache" no more than it gives a cause, but that is for a model.
    events = (
        sum(parent.has(lexicon.PAST) for parent in related) > 1 and claim.has(lexicon.CAUSE) and claim.has(lexicon.PAST)
    )
    if not events and not any(parent.has(lexicon.SEQUENCE) for parent in related):
        return None
    return Objection(
        "cause",
        Failure.OVERREACH,
        'the parents give events, and no cause. Say "after", or cite a node that links the two',
    )


def one_side(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    if claim.has(_OR) or claim.marks & (_UNSURE | {Mark.CAN}):
        return None
    others = [parent for parent in parents if not parent.has(_OR)]
    stated = {parent.words & claim.words for parent in others}
    # Another parent may rule a side out ("the disk is fine"), or lead from it to the claim.
    settled = {
        word
        for p in others
        if p.has(lexicon.NEGATIVE) or p.has(lexicon.RULED_OUT) or p.has(lexicon.KIND)
        for word in p.words
    }
    settled.update(*(content(parent.condition) for parent in others))
    for parent in parents:
        first, *rest = _OR.split(parent.text)
        if not rest or parent.has(lexicon.NEGATIVE) or Mark.CAN in parent.marks:
            continue
        if "either" not in first and not lexicon.VERB.search(f"{first}or"):
            verb = lexicon.VERB.search(rest[-1])
            if not verb or not lexicon.PAST.match(verb[0]):
                continue  # "Admins or owners approve changes" is true of both.
            rest[-1] = rest[-1][: verb.start()]
        sides = [content(side) for side in (first, *rest)]
        sides = [side - frozenset.intersection(*sides) for side in sides]
        # The first side starts with the words that all sides share, so only its end tells it from the others.
        ends = [frozenset([word for word in stems(first) if word in sides[0]][-max(1, len(sides[1])) :]), *sides[1:]]
        taken = [end for end in ends if end and len(end & claim.words) > len(end) / 2]
        taken = taken or [end for end in ends[1:] if end & claim.words and len(parent.words & claim.words) > 1]
        left = [end - claim.words for end in ends if end not in taken]
        shared = parent.words & claim.words
        if not taken or not any(left) or len(shared) < len(claim.words) / 2 or any(shared <= s for s in stated):
            continue
        if not all(side & settled for side in left):
            return Objection(
                "or", Failure.OVERREACH, 'a parent gives this as one side of an "or". Keep both, or rule out the other'
            )
    return None


def converse(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    """Affirming the consequent, and its mirror, denying the antecedent."""
    if claim.marks & _UNSURE or claim.has(lexicon.CAUSE):
        return None
    if any(parent.has(lexicon.BOTH_WAYS) or "only" in parent.condition for parent in parents):
        return None
    for rule in parents:
        if not (parts := _sides(rule)):
            continue
        cause, effect = content(parts[0]) - content(parts[1]), content(parts[1]) - content(parts[0])
        negative = claim.has(lexicon.NEGATIVE)
        if cause and cause <= claim.words and not effect & claim.words and negative == _denies(parts[0]):
            concluded, seen, seen_denied = cause, effect, _denies(parts[1])
        elif effect and effect <= claim.words and not cause & claim.words and negative != _denies(parts[1]):
            concluded, seen, seen_denied = effect, cause, not _denies(parts[0])
        else:
            continue
        # Only the first rule that fits is examined, which keeps the work linear.
        others = [parent for parent in parents if parent is not rule]
        given = [p.words for p in others if not p.condition and p.has(lexicon.NEGATIVE) == seen_denied]
        given.append(content(claim.condition))
        if any(concluded <= p.words for p in others) or not any(len(seen & g) > len(seen) / 2 for g in given):
            return None
        return Objection(
            "converse",
            Failure.UNSUPPORTED_BRIDGE,
            'the rule is used backwards. Say "may", or cite a rule that runs this way',
        )
    return None


def _sides(rule: Clause) -> tuple[str, str] | None:
    if rule.condition:
        return rule.condition, rule.text
    matches = (form.match(rule.text) for form in _RULE_FORMS)
    return next(((match[1], match[2]) for match in matches if match), None)


def _denies(text: str) -> bool:
    return lexicon.NEGATIVE.search(text) is not None


def part_to_whole(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    if claim.marks or claim.has(lexicon.SAMPLED) or claim.has(lexicon.THOSE):
        return None
    if lexicon.EXISTENTIAL.match(claim.text):
        return None
    sampled = [parent for parent in parents if parent.has(lexicon.SAMPLED)]
    partial = [p for p in sampled if Mark.SOME in p.marks or p.has(lexicon.SAMPLE)]
    if not any(parent.words & claim.words for parent in partial) or (
        claim.has(lexicon.NUMBER) and not claim.has(lexicon.UNIVERSAL)
    ):
        return None
    whole = [p for p in parents if not (p.has(lexicon.SAMPLED) or p.has(lexicon.THOSE) or Mark.SOME in p.marks)]
    population = frozenset().union(*(parent.words for parent in partial))
    found = claim.words - population or claim.words
    if any(parent.has(lexicon.REST) for parent in parents) or any(found <= parent.words for parent in whole):
        return None
    if not claim.has(lexicon.UNIVERSAL) and not any(found & parent.words for parent in parents):
        return None
    return Objection(
        "sample", Failure.QUANTIFIER_ERROR, "only a part was examined. Say this of that part, and not of the whole"
    )


def some_to_all(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    """A claim about all pods, in whatever words, where the parents speak only of some pods."""
    cue = lexicon.ALL.search(claim.text)
    if not cue or claim.marks or claim.condition or not (noun := stems(claim.text[cue.end() :])[:1]):
        return None
    about = [parent for parent in parents if noun[0] in parent.words]
    if not any((some := lexicon.SOME.search(p.text)) and stems(p.text[some.end() :])[:1] == noun for p in about):
        return None
    for parent in parents:
        general = parent.has(lexicon.ALL) or parent.has(lexicon.REST) or stems(parent.text)[:1] == noun
        if general and Mark.SOME not in parent.marks:
            return None
    return None if claim.has(lexicon.RESTRICTED) or claim.has(lexicon.SAMPLED) else SOME_MADE_ALL


def invalid_join(claim: Clause, parents: Sequence[Clause]) -> Objection | None:
    """What is said of job 41 is given to job 14, or to the thing that job 14 is said to be."""
    if claim.has(lexicon.SEVERAL):
        return None
    about: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    general: set[str] = set()
    linked: set[str] = set()
    for parent in parents:
        names = _names(parent.text)
        for kind, values in names.items():
            if len(values) > 1:
                linked.add(kind)
            about[kind][min(values)] |= (parent.words & claim.words) - values - {kind + value for value in values}
        if not names:
            general |= parent.words
    named = _names(claim.text)
    for kind, records in about.items():
        if len(records) < 2 or kind in linked or len(named.get(kind, ())) > 1:
            continue
        borrowed = set().union(*records.values()) - general - content(kind)
        candidates = named.get(kind) or records.keys()
        if not any(borrowed <= records.get(value, set()) for value in candidates):
            return Objection(
                "join",
                Failure.INVALID_JOIN,
                "the parents say these things of different identifiers. Keep them apart, or cite a link",
            )
    return None


def _names(text: str) -> dict[str, set[str]]:
    """The identifiers in a clause by their kind: `job` for "job 41", `db` for "db1", `pool` for "pool B"."""
    names: dict[str, set[str]] = {}
    for match in _naming(text):
        names.setdefault(match[1] or match[3], set()).add(match[2] or match[4])
    return names


def _naming(text: str) -> Iterator[re.Match[str]]:
    for match in _NAMED.finditer(text):
        kind = match[1] or match[3]
        # After a verb or a preposition comes a quantity: "took 20", "holds 3", "of 5".
        if " " not in match[0] or (content(kind) and not lexicon.VERB.fullmatch(kind) and not kind.endswith("s")):
            yield match
