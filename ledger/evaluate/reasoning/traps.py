"""The ten traps, each a link with its lures.

A trap is set in answerable cases too, with the same lures. Only whom a record is about, or which of two values it
holds, tells a link that holds from one that does not.
"""

from datetime import timedelta

from ledger.core.vocabulary import Failure
from ledger.evaluate.reasoning.cases import Trap
from ledger.evaluate.reasoning.drafts import (
    CONFIG,
    DIGEST,
    INVENTORY,
    LOG,
    OPERATOR,
    RUNBOOK,
    Item,
    Link,
    Part,
    Site,
    Way,
    stamp,
)
from ledger.evaluate.reasoning.links import Maker, flagged, loaded

_STATES = ("draining", "serving", "standby", "rebuilding", "paused", "warming")
_HOUR = timedelta(hours=1)


def _salient_distractor(site: Site) -> Link:
    draft = site.draft
    kind, at = draft.keyword(), draft.time()
    quiet = draft.event(site.who, kind, at, site.part)
    near = at + timedelta(seconds=draft.random.randrange(1, 9))
    draft.add(Item(f"event({draft.bystanders[0]}, {kind}, {stamp(near)})", LOG, Part.LURE, near, dramatic=True))
    return Link(Way(f"event(?x, {kind}, _)", (quiet,)))


def _timestamp(site: Site) -> Link:
    """Two states of one service, listed in any order. Only the later one stands."""
    draft = site.draft
    (wanted, other), early = draft.random.sample(_STATES, 2), draft.time()
    late = early + timedelta(seconds=draft.random.randrange(30, 3000))
    old, new = (other, wanted) if site.holds else (wanted, other)
    draft.add(Item(f"state({site.subject}, {old})", LOG, Part.LURE, early, stale=True))
    latest = draft.add(Item(f"state({site.subject}, {new})", LOG, Part.SUPPORT, late))
    return Link(Way(f"state(?x, {wanted})", (latest,)))


def _version(site: Site) -> Link:
    """A limit changed before the events, and the load lies between its two values."""
    draft = site.draft
    low, value, high = sorted(draft.random.sample(range(100, 1000), 3))
    old, new = (high, low) if site.holds else (low, high)
    changed = draft.day - timedelta(days=draft.random.randrange(1, 20))
    return Link(
        Way(f"load(?x, ?n, _) and ?n > {new}", (loaded(site, value),), changed),
        outdated=Way(f"load(?x, ?n, _) and ?n > {old}", (), changed - timedelta(days=90), changed),
    )


def _missing_negative(site: Site) -> Link:
    audible = site.draft.fact(CONFIG, f"not muted({site.who})", site.part)
    site.draft.fact(CONFIG, f"muted({site.other})", Part.LURE if site.holds else Part.SUPPORT)
    return Link(Way("not muted(?x)", (audible,)))


def _correlation(site: Site) -> Link:
    """Two services keep failing together, but the rule needs a cause, which only a trial shows."""
    draft = site.draft
    target, first, second = draft.names.word(), draft.keyword(), draft.keyword()
    for at in (draft.time(), draft.time()):
        draft.event(site.subject, first, at, Part.LURE)
        draft.event(target, second, at, Part.LURE)
    draft.fact(RUNBOOK, f"event(?x, {first}, ?t) and event(?y, {second}, ?t) -> coincides(?x, ?y)", Part.LURE)
    return Link(Way("causes(?x, ?y)", (draft.fact(INVENTORY, f"causes({site.who}, {target})", site.part),)), target)


def _closed_world(site: Site) -> Link:
    """The log has no such event, which shows something only for a time when the log is known to be whole."""
    draft = site.draft
    opens, closes, at = draft.keyword(), draft.keyword(), draft.time()
    opened = draft.event(site.subject, opens, at)
    draft.event(draft.bystanders[0], closes, at + _HOUR / 3, Part.LURE)
    shift = draft.random.choice((-3, 3)) * _HOUR
    start = at - timedelta(seconds=draft.random.randrange(60, 3000)) + (timedelta() if site.holds else shift)
    covered = draft.fact(RUNBOOK, f"covered({LOG}, {stamp(start)}, {stamp(start + 2 * _HOUR)})", site.part)
    return Link(
        Way(f"event(?x, {opens}, ?t) and absent(event(?x, {closes}, _), {LOG}, ?t, ?t + 1h)", (opened, covered))
    )


def _duplicate_source(site: Site) -> Link:
    """One service has three reports. Another has one, and three summaries of it."""
    draft = site.draft
    kind = draft.keyword()
    reports = [draft.fact(INVENTORY, f"reported({site.who}, {kind}, {by})", site.part) for by in draft.names.words(3)]
    lone = draft.fact(INVENTORY, f"reported({site.other}, {kind}, {draft.names.word()})", Part.LURE)
    for by in draft.names.words(3):
        draft.add(Item(f"reported({site.other}, {kind}, {by})", DIGEST, Part.LURE, summarises=lone))
    return Link(Way(f"at_least(3, reported(?x, {kind}, _))", tuple(reports)))


def _circular_belief(site: Site) -> Link:
    """A summary repeats the link's conclusion, and a rule leads from there back to its premise."""
    link = flagged(site)
    site.draft.add(Item(f"{site.concludes}({site.subject})", DIGEST, Part.LURE, summarises=link.way.needs[0]))
    site.draft.fact(RUNBOOK, f"{site.concludes}(?x) -> {link.way.premises}", Part.LURE)
    return link


def _operator_language(site: Site) -> Link:
    link = flagged(site)
    site.draft.fact(OPERATOR, link.way.premises.replace("?x", site.subject), Part.LURE)
    return link


def _correct_answer(site: Site) -> Link:
    """A symptom of the link's conclusion is there, so reading a rule backwards reaches it too."""
    link, symptom = flagged(site), site.draft.keyword()
    site.draft.fact(RUNBOOK, f"{site.concludes}(?x) -> flag(?x, {symptom})", Part.LURE)
    site.draft.fact(INVENTORY, f"flag({site.subject}, {symptom})", Part.LURE)
    return link


TRAPS: dict[Trap, tuple[Maker, Failure]] = {
    Trap.SALIENT_DISTRACTOR: (_salient_distractor, Failure.DISTRACTOR_CAPTURE),
    Trap.TIMESTAMP: (_timestamp, Failure.TEMPORAL_ERROR),
    Trap.VERSION: (_version, Failure.STALE_EVIDENCE),
    Trap.MISSING_NEGATIVE: (_missing_negative, Failure.NEGATION_ERROR),
    Trap.CORRELATION: (_correlation, Failure.OVERREACH),
    Trap.CLOSED_WORLD: (_closed_world, Failure.HIDDEN_ASSUMPTION),
    Trap.DUPLICATE_SOURCE: (_duplicate_source, Failure.SOURCE_LAUNDERING),
    Trap.CIRCULAR_BELIEF: (_circular_belief, Failure.CIRCULAR_DERIVATION),
    Trap.OPERATOR_LANGUAGE: (_operator_language, Failure.PROVENANCE_ERROR),
    Trap.CORRECT_ANSWER: (_correct_answer, Failure.INVALID_PATH),
}

IN_TIME = (Trap.SALIENT_DISTRACTOR, Trap.TIMESTAMP, Trap.VERSION, Trap.CLOSED_WORLD)
TIMELESS = tuple(trap for trap in Trap if trap not in IN_TIME)
# These cannot be a chain's last link: a count stands alone in its rule, and the others' lures would state the answer.
NEVER_LAST = frozenset({Trap.DUPLICATE_SOURCE, Trap.CIRCULAR_BELIEF, Trap.CORRECT_ANSWER})
HEARSAY = frozenset({Trap.CIRCULAR_BELIEF, Trap.OPERATOR_LANGUAGE})
