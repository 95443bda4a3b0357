"""A case while it is built: its records, and the names, words and times that they draw on."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from random import Random

from ledger.core.vocabulary import SourceKind
from ledger.evaluate.names import Names
from ledger.evaluate.reasoning.cases import Perturbation, Plan

LOG, CONFIG, INVENTORY = "service_log", "config", "inventory"
RUNBOOK, OPERATOR, DIGEST = "runbook", "operator", "digest"
KINDS = {
    LOG: SourceKind.SYSTEM,
    CONFIG: SourceKind.DOCUMENT,
    INVENTORY: SourceKind.SYSTEM,
    RUNBOOK: SourceKind.DOCUMENT,
    OPERATOR: SourceKind.PERSON,
    DIGEST: SourceKind.MODEL,
}

_PARTS = ("disk", "cache", "queue", "index", "lease", "clock", "socket", "quota", "token", "mirror", "shard", "relay")
_TROUBLES = ("stall", "drift", "reset", "spike", "flush", "retry", "swap", "skew", "purge", "lag")
_KEYWORD = re.compile(f"(?:{'|'.join(_PARTS)})_[a-z]+")
_SECONDS_IN_A_DAY = 86_400


class Part(Enum):
    """What a record is there for."""

    SUPPORT = auto()
    LURE = auto()
    NOISE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A record that has no id yet. Ids are dealt last, so that they say nothing of how the case was built."""

    formula: str
    source: str
    part: Part
    timestamp: datetime | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    summarises: "Item | None" = None
    stale: bool = False
    dramatic: bool = False


@dataclass(frozen=True, slots=True)
class Way:
    """The premises of a rule, and the records that meet them. `valid_from` and `valid_until` date the rule."""

    premises: str
    needs: tuple[Item, ...] = ()
    valid_from: datetime | None = None
    valid_until: datetime | None = None


class Draft:
    def __init__(self, plan: Plan) -> None:
        self.random = Random(plan.seed)
        self.names = Names(f"{plan.seed} {Perturbation.RENAMING in plan.perturbations}")
        self.items: list[Item] = []
        self.day = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=self.random.randrange(366))
        # A record that would close a gap is about the stranger instead. No chain starts from it.
        self.stranger = self.names.word()
        self.bystanders = self.names.words(4)
        self._keywords = [f"{part}_{trouble}" for part in _PARTS for trouble in _TROUBLES]
        self.random.shuffle(self._keywords)

    def keyword(self) -> str:
        """A kind of event, flag, setting or link that the case has not used."""
        return self._keywords.pop()

    @staticmethod
    def keywords_in(formula: str) -> list[str]:
        return _KEYWORD.findall(formula)

    def time(self) -> datetime:
        return self.day + timedelta(seconds=self.random.randrange(_SECONDS_IN_A_DAY))

    def add(self, item: Item) -> Item:
        self.items.append(item)
        return item

    def fact(self, source: str, formula: str, part: Part = Part.SUPPORT) -> Item:
        return self.add(Item(formula, source, part))

    def event(self, who: str, kind: str, at: datetime, part: Part = Part.SUPPORT) -> Item:
        return self.add(Item(f"event({who}, {kind}, {stamp(at)})", LOG, part, at))


@dataclass(frozen=True, slots=True)
class Site:
    """Where a link goes: on `subject`, to conclude `concludes`. Where it does not hold, a record is replaced."""

    draft: Draft
    subject: str
    concludes: str
    holds: bool

    @property
    def who(self) -> str:
        """Whom the deciding record is about."""
        return self.subject if self.holds else self.draft.stranger

    @property
    def other(self) -> str:
        return self.draft.stranger if self.holds else self.subject

    @property
    def part(self) -> Part:
        return Part.SUPPORT if self.holds else Part.LURE


@dataclass(frozen=True, slots=True)
class Link:
    """How one step is made. It passes from `?x` to `?y` if it has a `target`. `outdated` is the rule's old version."""

    way: Way
    target: str | None = None
    outdated: Way | None = None


def stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
