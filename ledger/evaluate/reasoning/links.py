"""The plain links of a chain. Each writes the same kinds of record whether it holds or not."""

from collections.abc import Callable
from datetime import timedelta

from ledger.evaluate.reasoning.drafts import CONFIG, INVENTORY, LOG, Item, Link, Site, Way, stamp

Maker = Callable[[Site], Link]


def flagged(site: Site) -> Link:
    kind = site.draft.keyword()
    flag = site.draft.fact(INVENTORY, f"flag({site.who}, {kind})", site.part)
    return Link(Way(f"flag(?x, {kind})", (flag,)))


def joined(site: Site, target: str | None = None) -> Link:
    kind, target = site.draft.keyword(), target or site.draft.names.word()
    link = site.draft.fact(INVENTORY, f"link({target}, {kind}, {site.who})", site.part)
    return Link(Way(f"link(?y, {kind}, ?x)", (link,)), target)


def configured(site: Site) -> Link:
    draft = site.draft
    key, (low, high) = draft.keyword(), sorted(draft.random.sample(range(100, 1000), 2))
    value, limit = (high, low) if site.holds else (low, high)
    setting = draft.fact(CONFIG, f"setting({site.subject}, {key}, {value})", site.part)
    return Link(Way(f"setting(?x, {key}, ?n) and ?n > {limit}", (setting,)))


def logged(site: Site) -> Link:
    kind = site.draft.keyword()
    return Link(Way(f"event(?x, {kind}, _)", (site.draft.event(site.who, kind, site.draft.time(), site.part),)))


def ordered(site: Site) -> Link:
    draft = site.draft
    first, second, early = draft.keyword(), draft.keyword(), draft.time()
    late = early + timedelta(seconds=draft.random.randrange(30, 3000))
    one, two = (early, late) if site.holds else (late, early)
    events = draft.event(site.subject, first, one), draft.event(site.subject, second, two, site.part)
    return Link(Way(f"event(?x, {first}, ?t) and event(?x, {second}, ?u) and ?t < ?u", events))


def followed_soon(site: Site) -> Link:
    draft = site.draft
    first, second, start = draft.keyword(), draft.keyword(), draft.time()
    short, long = sorted(draft.random.sample(range(2, 60), 2))
    taken, limit = (short, long) if site.holds else (long, short)
    end = start + timedelta(minutes=taken)
    events = draft.event(site.subject, first, start), draft.event(site.subject, second, end, site.part)
    return Link(Way(f"event(?x, {first}, ?t) and event(?x, {second}, ?u) and ?t < ?u and ?u - ?t <= {limit}m", events))


def loaded(site: Site, value: int) -> Item:
    at = site.draft.time()
    return site.draft.add(Item(f"load({site.subject}, {value}, {stamp(at)})", LOG, site.part, at))


PLAIN: tuple[Maker, ...] = (flagged, joined, joined, configured, logged)
TIMELINE: tuple[Maker, ...] = (ordered, followed_soon, logged, joined)
