"""Plain questions on dice, coins, cards and urns.

A question is a trial, an event and filler. Each part is cut out of the text as it is read, and any word left over
might change the answer ("given", "loaded", "not", "first"), so it ends the reading.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import comb

from ledger.logic.router.readings import Finding, Unreadable, exact, plain

MOST_CHARACTERS = 500
MOST_TRIALS = 100
MOST_SUMS = 1000

_ASK = r"(?:what is|what's|what are|find|calculate|compute) the (?:exact )?(?:probability|chances?)(?: of| that)?"
_FILLER = re.compile(
    r"i|you|we|it|they|a|an|the|is|are|be|will|of|on|in|with|from|them|when|suppose|fair|standard|at|random|randomly"
    r"|(?:roll|throw|toss|draw|pick|select|show|land)(?:s|es|ed|ing|n)?|flip(?:s|ped|ping)?|get|getting|comes?|up|out"
)
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "exactly": operator.eq,
    "at least": operator.ge,
    "at most": operator.le,
    "more than": operator.gt,
    "greater than": operator.gt,
    "fewer than": operator.lt,
    "less than": operator.lt,
}
_COMPARED = "|".join(_COMPARISONS)
_HOW_MANY = (
    rf"(?:(?:(?P<how>{_COMPARED}) )?(?P<k>\d+) |(?P<word>no|all|both|an?) )?"
    r"(?:(?:of them|of the|dice|coins|cards|balls|marbles|flips|tosses|rolls) )?"
    r"(?:(?:is|are|shows?|lands?(?: on)?|comes? up) )?"
)
_SOME = r"(?<!least )(?<!most )(?<!than )(?<!exactly )(?P<n>\d+|a single|a)"
_THROWN = r"#(?: (?:is|are|will be) (?:rolled|thrown|flipped|tossed))? $"
_THINGS = r"(?:balls?|marbles?|socks?|beads?|tokens?|counters?|chips?)"
_COLOURS = "red|blue|green|yellow|white|black|orange|purple|pink|brown|grey|gray"
_RANKS = "ace|king|queen|jack"
_CARDS = {"face card": 12, "red card": 26, "black card": 26, "red": 26, "black": 26}
_CARDS |= dict.fromkeys(_RANKS.split("|"), 4) | dict.fromkeys(("heart", "spade", "club", "diamond"), 13)


class _Words:
    """What is still unread. `|` stands where the question was put, and `#` where a part was cut out."""

    def __init__(self, text: str) -> None:
        self.text, asked = re.subn(_ASK, "|", plain(text).replace("twice", "2 times"))
        if asked != 1 or "|" in text or "#" in text:
            raise Unreadable('it does not ask once for "the probability" of an event')

    def take(self, pattern: str, *, asked: bool = False) -> re.Match[str] | None:
        """With `asked`, look only in the question, since what comes before it has already happened."""
        start = self.text.index("|") if asked else 0
        found = re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.ASCII).search(self.text, start)
        if found:
            self.text = f"{self.text[: found.start()]}#{self.text[found.end() :]}"
        return found

    def finish(self) -> None:
        # "If" and "and" may introduce the trial. Anywhere else they make a condition or a second event.
        rest = re.sub(r"^if\b|\b(?:if|and) (?:i |you |we )?(?:roll|throw|flip|toss|draw|pick) (?=#)", "", self.text)
        for word in re.findall(r"[^\s#|,.?]+", rest):
            if not _FILLER.fullmatch(word):
                raise Unreadable(f"{word!r} is outside the plain wordings, and might change the answer")
        if len(re.findall(r"\b(?:draw|pick|select)", self.text.split("|")[0])) > 1:
            raise Unreadable("it seems to have more than one stage")


@dataclass(frozen=True, slots=True)
class _Draws:
    trials: int
    favourable: int
    outcomes: int
    replaced: bool = True

    def chance_of(self, hits: int) -> Fraction:
        n, good, bad = self.trials, self.favourable, self.outcomes - self.favourable
        if self.replaced:
            return Fraction(comb(n, hits) * good**hits * bad ** (n - hits), self.outcomes**n)
        return Fraction(comb(good, hits) * comb(bad, n - hits), comb(self.outcomes, n))


def probability(text: str) -> Finding:
    if len(text) > MOST_CHARACTERS:
        raise Unreadable(f"the question is longer than {MOST_CHARACTERS:,} characters")
    words = _Words(text)
    for subject, read in {"die|dice": _dice, "coins?": _coins, "deck|pack": _cards, "urn|bag|jar|box": _urn}.items():
        if re.search(rf"\b(?:{subject})\b", words.text):
            finding = read(words)
            words.finish()
            return finding
    raise Unreadable("it is not a plain question on dice, coins, a deck of cards or an urn")


def _dice(words: _Words) -> Finding:
    kind = r"(?:fair |standard )*(?:(?P<sides>\d+)[- ]sided )?(?:fair )?"
    found = _needed(words.take(rf"(?P<n>\d+|a pair of|a single|an?) {kind}(?:die|dice)"), "how many dice there are")
    sides = int(found["sides"] or 6)
    trials = _repeated(words, 2 if found["n"] == "a pair of" else _number(found["n"]))
    if not 2 <= sides <= MOST_SUMS // trials:
        raise Unreadable(f"a die needs two sides or more, and all the dice at most {MOST_SUMS:,} between them")
    trial = f"{trials} × a fair {sides}-sided die"
    summed = r"(?:sum|total|(?:sums?|adds? up) to)(?: is| of| equals| will be)?"
    lead = summed if trials > 1 else rf"(?:{summed}|a number|an?|rolling|getting)"
    target = (
        rf"(?:(?:(?P<how>{_COMPARED}) )?(?P<k>\d+)(?: or (?P<side>more|higher|less|lower))?|(?P<parity>even"
        rf"|odd)(?: number)?)"
    )
    if event := words.take(rf"{lead} {target}", asked=True):
        ways = _sums(trials, sides)
        if event["parity"]:
            wanted, hits = event["parity"], [total for total in ways if total % 2 == (event["parity"] == "odd")]
        elif event["how"] and event["side"]:
            raise Unreadable("it compares the total in two ways")
        else:
            sided = {None: "exactly", "more": "at least", "higher": "at least"}.get(event["side"], "at most")
            how = event["how"] or sided
            wanted, hits = f"{how} {event['k']}", [total for total in ways if _COMPARISONS[how](total, int(event["k"]))]
        return exact(Fraction(sum(ways[total] for total in hits), sides**trials), f"{trial}; the total is {wanted}")
    if trials == 2 and words.take("doubles", asked=True):
        return exact(Fraction(1, sides), f"{trial}; both show the same")
    event = _needed(
        words.take(rf"{_HOW_MANY}(?:an? )?(?:(?P<face>\d+)(?:'?s)?|sixes)", asked=True), "which event is meant"
    )
    face = int(event["face"] or 6)
    if not 1 <= face <= sides:
        raise Unreadable(f"no face shows {face}, and it does not say that a total is meant")
    return _counted(_Draws(trials, 1, sides), event, trial, f"a {face}")


def _sums(dice: int, sides: int) -> Counter[int]:
    ways = Counter({0: 1})
    for _ in range(dice):
        ways, before = Counter(), ways
        for total, count in before.items():
            for face in range(1, sides + 1):
                ways[total + face] += count
    return ways


def _coins(words: _Words) -> Finding:
    found = words.take(r"(?P<n>\d+|a single|a) (?:fair |unbiased )?(?:coin (?:flips?|toss(?:es)?)|coins?)")
    trials = _repeated(words, _number(_needed(found, "how many coins there are")["n"]))
    event = _needed(words.take(rf"{_HOW_MANY}(?P<side>head|tail)s?", asked=True), "which event is meant")
    return _counted(_Draws(trials, 1, 2), event, f"{trials} × a fair coin", f"{event['side']}s")


def _cards(words: _Words) -> Finding:
    deck = (
        r"(?:an?|the) (?:standard |(?:well[- ])?shuffled |52[- ]card )*(?:deck|pack)(?: of (?:52 )?(?:playing )?cards)?"
    )
    _needed(words.take(deck), "which deck is meant")
    drawn = words.take(rf"{_SOME} cards?")
    kinds = "|".join(_CARDS)
    event = words.take(
        rf"{_HOW_MANY}(?:(?P<one>(?:{_RANKS}) of (?:heart|spade|club|diamond)s)|(?P<kind>{kinds})s?)", asked=True
    )
    event = _needed(event, "which event is meant")
    words.take("the card")
    return _drawn(words, drawn, event, event["one"] or event["kind"], _CARDS.get(event["kind"], 1), 52)


def _urn(words: _Words) -> Finding:
    item = rf"(\d+) ({_COLOURS})(?: {_THINGS})?"
    holds = r"(?:an?|the) (?:urn|bag|jar|box) (?:contains|containing|holds|holding|has|with|of)"
    contents = _needed(words.take(rf"{holds} {item}(?:(?:, and|,| and) {item})+"), "what the urn holds")
    listed = re.findall(item, contents[0])
    if len({thing.rstrip("s") for thing in re.findall(rf"\b{_THINGS}\b", contents.string)}) > 1:
        raise Unreadable("it speaks of more than one kind of thing, and the draw might be among some of them")
    counts = {colour: int(number) for number, colour in listed}
    if len(counts) < len(listed) or sum(counts.values()) > 10**6:
        raise Unreadable("a colour is listed twice, or the urn holds more than a million")
    drawn = words.take(rf"{_SOME}(?: {_THINGS}|(?= (?:at random|with|is drawn|are drawn)))")
    event = words.take(rf"{_HOW_MANY}(?P<colour>{'|'.join(counts)})(?: {_THINGS})?", asked=True)
    event = _needed(event, "which event is meant")
    words.take(rf"the {_THINGS}")
    return _drawn(words, drawn, event, event["colour"], counts[event["colour"]], sum(counts.values()))


def _drawn(
    words: _Words, drawn: re.Match[str] | None, event: re.Match[str], kind: str, good: int, total: int
) -> Finding:
    before, question = words.text.split("|")
    numbered = not event["how"] and (event["k"] or event["word"] in ("a", "an") or event.groupdict().get("one"))
    if drawn:
        trials = _number(drawn["n"])
    elif numbered and re.match(" (?:draw|pick)ing (?:the )?#", question) and not re.search("draw|pick|select", before):
        trials = _number(event["k"] or "a")  # "Drawing two aces" gives the trial and the event at once.
    else:
        raise Unreadable("it does not say plainly how many are drawn")
    manner = words.take("with(?:out)? replacement")
    if trials > 1 and not manner:
        raise Unreadable('it does not say "with replacement" or "without replacement"')
    replaced = manner is not None and manner[0] == "with replacement"
    if total == 0 or (trials > total and not replaced):
        raise Unreadable("it draws more than there are")
    trial = f"{trials} drawn from {total}{f' {manner[0]}' if manner else ''}"
    return _counted(_Draws(trials, good, total, replaced), event, trial, f"{kind} ({good} of the {total})")


def _counted(draws: _Draws, event: re.Match[str], trial: str, kind: str) -> Finding:
    n, word = draws.trials, event["word"]
    if event["how"]:
        how, k = event["how"], int(event["k"])
    elif word == "no":
        how, k = "exactly", 0
    elif word == "all" or (2 if word == "both" else int(event["k"] or 1)) == n:
        how, k = "exactly", n
    else:
        raise Unreadable('it does not say "exactly", "at least" or "at most" how many, or that a total is meant')
    chances = (draws.chance_of(hits) for hits in range(n + 1) if _COMPARISONS[how](hits, k))
    return exact(sum(chances, Fraction(0)), f"{trial}; {how} {k} × {kind}")


def _repeated(words: _Words, at_once: int) -> int:
    """Several coins, each thrown several times, are left unread: the event might be about one throw or all."""
    again = words.take(r"(\d+) (times|flips|tosses|rolls|throws)") if at_once == 1 else None
    if not again:
        return at_once
    # In "a total of 4 twice", it is the event that is repeated. Only after the coin or die is it surely the trial.
    if again[2] == "times" and not re.search(_THROWN, again.string[: again.start()]):
        raise Unreadable(f"{again[0]!r} could count the throws or the event")
    return _number(again[1])


def _number(word: str) -> int:
    number = int(word) if word.isdigit() else 1
    if not 1 <= number <= MOST_TRIALS:
        raise Unreadable(f"the number of trials is not from 1 to {MOST_TRIALS}")
    return number


def _needed(found: re.Match[str] | None, what: str) -> re.Match[str]:
    if found is None:
        raise Unreadable(f"it is not plain {what}")
    return found
