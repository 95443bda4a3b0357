"""A talking agent's memory: capturing a message, and the context for one."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import accumulate, product
from random import Random
from statistics import median

from benchmarks.baselines import Bare
from benchmarks.figures import Figure, Stopwatch, expect, race
from benchmarks.rig import LEDGER, Place, Rig
from ledger import Memory
from ledger.search.queries import index_words

# Made-up words, as unevenly used as real ones are once the stop words are gone: the commonest is in a quarter of
# the messages.
_WORDS = ["".join(letters) for letters in product("bdfgklmprtvz", "aou", "bdfgklmprtvz", "aou", "bdfgklmprtvz")]
_WEIGHTS = list(accumulate(1 / (rank + 7) for rank in range(len(_WORDS))))
_KEYS = 10


def message(number: int, words: int = 15) -> str:
    chosen = Random(number).choices(_WORDS, cum_weights=_WEIGHTS, k=words)
    return "I think " + " and the ".join(" ".join(chosen[at : at + 3]) for at in range(0, words, 3)) + "."


def observe(rig: Rig) -> Iterator[Figure]:
    def capture(number: int, watch: Stopwatch) -> None:
        text = message(number)
        with watch:
            observed = memory.observe(text, role="user", name="Ann", thread="chat")
        expect(observed.node_ids, (number + 1,), "a message's passages")

    def insert(number: int, watch: Stopwatch) -> None:
        bare.insert([{"text": message(number), "role": "user", "name": "Ann", "thread": "chat"}], watch)

    with rig.database() as url, Memory.open(url=url) as memory, closing(Bare(url)) as bare:
        ours, theirs = race(capture, insert, rounds=rig.size(300, least=10), warm_up=20, turn=10)
    yield Figure("`observe` of one message", ours, "s", "a bare insert", theirs, at_most=10)


def hook(rig: Rig) -> Iterator[Figure]:
    watch = Stopwatch()
    with rig.database() as url, Memory.open(url=url) as memory:
        memory.observe_all({"text": message(number), "role": "user"} for number in range(rig.size(1000, least=10)))
        for number in range(rig.size(20, least=2)):
            event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": message(number, 6)})
            with watch:
                done = subprocess.run(
                    [LEDGER, "hook"], input=event, env=Place(url).environment, capture_output=True, text=True
                )
            expect((message(number) in done.stdout, done.stderr), (True, ""), "a hook's context, and its faults")
    yield Figure("`ledger hook` on a prompt, from start to exit", median(watch.samples), "s", at_most=0.7)


def context(rig: Rig) -> Iterator[Figure]:
    def ask(memory: Memory, number: int, watch: Stopwatch) -> None:
        text = message(-number - 1 - 10**6, words=6)
        with watch:
            served = memory.context(text)
        expect(message(0) in served, True, "a context has the passage of a key")

    sizes = rig.size(10_000, least=_KEYS), rig.size(100_000, least=_KEYS)
    with ExitStack() as stack:
        memories = [stack.enter_context(Memory.open(url=stack.enter_context(rig.database()))) for _ in sizes]
        for memory, size in zip(memories, sizes, strict=True):
            for first in range(0, size, 1000):
                text = "\n\n".join(map(message, range(first, min(first + 1000, size))))
                memory.observe(text, role="document", ref=str(first))
            index_words(memory._session)
            for number in range(_KEYS):
                memory.remember(message(number), quotes=[message(number)], key=str(number))
        small, large = race(
            *(partial(ask, memory) for memory in memories), rounds=rig.size(200, least=5), warm_up=10, turn=10
        )
    yield Figure(f"`context` on {sizes[1]:,} passages", large, "s", f"on {sizes[0]:,}", small, at_most=2)
