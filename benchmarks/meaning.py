"""Recall by meaning in a large ledger, with the default model: by pgvector's index, and by the exact scan."""

import os
from collections.abc import Iterator
from random import Random
from statistics import mean, median
from unittest.mock import patch

import psycopg

from benchmarks.figures import Figure, Stopwatch, expect
from benchmarks.rig import Rig
from ledger import Memory
from ledger.search.meaning.settings import DEFAULT, EMBEDDING
from ledger.search.queries import index_words

_PARTS = (
    "sister uncle doctor neighbour teacher boss landlord cousin dentist coach plumber niece lawyer pilot baker nurse",
    "bought sold lost found painted repaired borrowed broke cleaned stole ordered hid drew carried wrapped returned",
    "old red cheap huge tiny wet broken golden heavy wooden rare ugly warm plastic French modern",
    "piano bicycle laptop sofa camera boat ladder guitar fridge tent necklace mirror kettle helmet carpet telescope "
    "umbrella wallet drone violin stove jacket lamp canoe printer vase saddle clock mattress tractor",
    "Lisbon Oslo Cairo Tokyo Lima Boston Delhi Sydney Nairobi Paris Seoul Dublin Havana Prague Quebec Madrid",
)
_SYNONYMS = "keyboard bike computer couch photography ship fishing music kitchen camping jewellery rain money farm"


def sentence(number: int) -> str:
    draw = Random(number)
    return "My {} {} the {} {} in {}.".format(*(draw.choice(part.split()) for part in _PARTS))


def question(number: int) -> str:
    """It shares no word with any passage, so only meaning finds a match."""
    return " and ".join(Random(number).sample(_SYNONYMS.split(), 2))


def meaning(rig: Rig) -> Iterator[Figure]:
    size, rounds = rig.size(100_000, least=100), rig.size(50, least=3)
    with rig.database() as url, Memory.open(url=url) as memory, patch.dict(os.environ, {EMBEDDING: DEFAULT}):
        loading = Stopwatch()
        with loading:
            for first in range(0, size, 1000):
                texts = map(sentence, range(first, min(first + 1000, size)))
                memory.observe("\n\n".join(texts), role="document", ref=str(first))
        yield Figure(f"capturing and embedding {size:,} short passages", loading.samples[0], "s")
        index_words(memory._session)

        def ask(how: str) -> tuple[Figure, list[set[str | None]]]:
            watch, answers = Stopwatch(), []
            for number in range(rounds):
                with watch:
                    found = memory.recall(question(number), limit=10)
                expect(found.notice, None, "a recall's notice")
                answers.append({match.claim for match in found.matches})
            return Figure(f"`recall` among them, {how}", median(watch.samples), "s"), answers

        with psycopg.connect(url, autocommit=True) as owner:
            indexed = None
            if owner.execute("SELECT to_regclass('ledger_private.vectors_by_signs')").fetchone() != (None,):
                figure, indexed = ask("by pgvector's index")
                yield figure
                owner.execute("DROP INDEX ledger_private.vectors_by_signs")
        figure, scanned = ask("by the exact scan")
        yield figure
        if indexed:
            shares = [len(ours & exact) / len(exact) for ours, exact in zip(indexed, scanned, strict=True) if exact]
            yield Figure("the scan's first ten that the index finds too", 100 * mean(shares), "%")
