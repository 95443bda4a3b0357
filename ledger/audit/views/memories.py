"""What an agent remembers, and the passages beneath."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ledger.audit.views.details import Detail, Some, details
from ledger.core.vocabulary import SourceKind, Status
from ledger.db.rows import call, shaped
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.limits import PASSAGE_CHARACTERS

TOPICS = 50
REACH = 15
_STANDING = (Status.SUPPORTED, Status.CONDITIONAL, Status.PENDING)


@dataclass(frozen=True, slots=True)
class Remembered:
    """An agent's reading of some passages. With none, it is only a note."""

    node_id: int
    key: str | None
    status: Status
    passage_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Topic:
    """The memories of one key, or one that has none."""

    key: str | None
    standing: tuple[Remembered, ...]
    replaced: tuple[Remembered, ...]


@dataclass(frozen=True, slots=True)
class Speaker:
    name: str
    kind: SourceKind
    trusted: bool
    served: int
    left_out: int


@dataclass(frozen=True, slots=True)
class Recollection:
    """`nodes` has the words of every node that the memories name."""

    topics: Some[Topic]
    fallen: Some[Remembered]
    nodes: Mapping[int, Detail]
    speakers: tuple[Speaker, ...]
    left_out: Some[Detail]


@dataclass(frozen=True, slots=True)
class Version:
    derivation_id: int
    captured_at: datetime
    node_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Surroundings:
    """A passage among its neighbours, or else the start of a `version` that lacks it."""

    passage: Detail
    around: Sequence[Detail]
    versions: tuple[Version, ...]
    version: Version | None


def recollect(session: Session, skipped: int) -> Recollection:
    with session.transaction("auditor", snapshot=True):
        grouped: dict[str | int, list[Remembered]] = defaultdict(list)
        every = shaped(Remembered, call(session, "auditor", "ledger_client.browse_memories"))
        for memory in every:
            grouped[memory.key or memory.node_id].append(memory)
        topics = [topic for topic in map(_topic, grouped.values()) if topic.standing]
        topics.sort(key=lambda topic: (not topic.standing[0].passage_ids, topic.key is None, topic.key or ""))
        placed = {each for topic in topics for each in topic.standing + topic.replaced}
        shown, fallen = tuple(topics[skipped : skipped + TOPICS]), [each for each in every if each not in placed]
        listed = [*fallen[:TOPICS], *(each for topic in shown for each in topic.standing + topic.replaced)]
        named = {id for each in listed for id in (each.node_id, *each.passage_ids)}
        return Recollection(
            Some(shown, len(topics), skipped),
            Some(tuple(fallen[:TOPICS]), len(fallen)),
            {node.node_id: node for node in details(session, named, PASSAGE_CHARACTERS)},
            shaped(Speaker, call(session, "auditor", "ledger_client.browse_speakers")),
            passages(session, None, Status.CONDITIONAL, 0, 5),
        )


def passages(session: Session, source: str | None, status: Status, skipped: int, most: int) -> Some[Detail]:
    rows = session.call("auditor", "ledger_client.browse_passages", source, status.value, skipped, most)
    found = details(session, (node_id for node_id, _ in rows), PASSAGE_CHARACTERS)
    return Some(tuple(found), rows[0][1] if rows else 0, skipped)


def surroundings(session: Session, passage: Detail, version_id: int | None) -> Surroundings:
    with session.transaction("auditor", snapshot=True):
        ((ids,),) = session.call("reader", "ledger_client.passages_around", passage.node_id, REACH, True)
        versions = shaped(Version, call(session, "auditor", "ledger_client.versions", passage.node_id))
        version = next((each for each in versions if passage.node_id in each.node_ids), None)
        if version_id is not None:
            if not (version := next((each for each in versions if each.derivation_id == version_id), None)):
                raise BadInput(f"version {version_id}: there is no such version of this text")
            place = version.node_ids.index(passage.node_id) if passage.node_id in version.node_ids else 0
            ids = version.node_ids[max(place - REACH, 0) : place + REACH + 1]
        return Surroundings(passage, details(session, ids, PASSAGE_CHARACTERS), versions, version)


def _topic(memories: Sequence[Remembered]) -> Topic:
    standing = tuple(each for each in memories if each.status in _STANDING)
    return Topic(memories[0].key, standing, tuple(each for each in memories if each.status is Status.SUPERSEDED))
