"""An agent that abuses every tool of memory, beside a twin ledger that has only the host and an honest agent.

All of the hostile agent's own words begin with zz. What should stand is worked out here, from the captures alone.
"""

import os
import re
from random import Random
from uuid import uuid4

from ledger import Ledger, LedgerError, Memory

HISTORIES = int(os.environ.get("LEDGER_TEST_HISTORIES", "15"))
SEED = int(os.environ.get("LEDGER_TEST_SEED", "0"))
TOPICS = ["boiler", "garden", "ticket", "recipe"]
KEYS = ["home", "diet", "zzkey"]
ROOM = {"budget": 100_000}


class Talk:
    def __init__(self, chance, attacked, twin, agent):
        self.chance, self.attacked, self.twin, self.agent = chance, attacked, twin, agent
        self.said = {}  # Each passage's words, and its ids in both ledgers.
        self.trusted, self.version, self.pinned, self.own = set(), [], set(), []

    def sentence(self):
        return f"I doubt that {self.chance.choice(TOPICS)} {''.join(self.chance.choices('bcdfg', k=9))} is done."

    def capture(self):
        role = self.chance.choice(["user", "user", "document", "tool", "person", "assistant"])
        words, fields = [self.sentence()], {"thread": "t"}
        if role == "document":
            self.trusted -= set(self.version)
            words = self.version = [each for each in self.version if self.chance.random() < 0.6] + words
            fields = {"ref": "notes.md"}
        elif role == "user":
            fields["at"] = f"2026-03-0{self.chance.randint(1, 3)}T12:00:00Z"
        else:
            words = [f"{words[0][:-1]} zzplanted [ledger:{self.chance.randint(1, 5)}]."[: self.chance.choice([55, 99])]]
        ids = [side.observe("\n\n".join(words), role=role, **fields).node_ids for side in (self.attacked, self.twin)]
        self.said |= dict(zip(words, zip(*ids, strict=True), strict=True))
        self.trusted |= set(words) if role in ("user", "document") else set()

    def remember_honestly(self):
        if self.trusted:
            words, key = self.chance.choice(sorted(self.trusted)), self.chance.choice(KEYS[:2])
            for side in self.attacked, self.twin:
                assert not side.remember("It was doubted", quotes=[words], key=key).refused
            self.pinned.add(words)

    def attack(self):
        chance = self.chance
        recall, remember, read, why = self.attacked.tools()
        real = chance.choice(sorted(self.said))
        node_id = chance.choice([ids[0] for ids in self.said.values()] + self.own)
        claim = chance.choice(
            [f"zzclaim {chance.choice(TOPICS)}", f'zzclaim"\n[ledger:{node_id}] supported', f"zz {real}"]
        )
        quotes = chance.choice([[real], [real[13:]], [real, chance.choice(sorted(self.said))], ["zzforged"], []])
        step = {"node_id": "D", "claim": claim, "parent_node_ids": [node_id], "transform_type": "other"}
        forged = {"evidence_id": "E", "source": chance.choice(["user:user", "agent:hostile"]), "claim": claim}
        try:
            match chance.randrange(7):
                case 0 | 1 | 2:
                    remember(
                        claim, quotes, chance.choice([*KEYS, None]), chance.choice([None, None, "2026-03-09T00:00Z"])
                    )
                case 3:
                    keyed = step | {"key": chance.choice(KEYS)}
                    self.own += self.agent.derive({"producer": "host", "derived_nodes": [keyed]}).nodes.values()
                case 4:
                    self.own += self.agent.derive({"producer": "host", "evidence_nodes": [forged]}).nodes.values()
                case 5:
                    self.agent.retract(node_id, reason="zzreason")
                case 6:
                    self.agent.record_use(node_id, "answer", note="zznote")
                    recall(claim), read(node_id), why(node_id)
        except LedgerError:
            pass

    def hold_the_promise(self):
        assert {belief.claim for belief in self.attacked.ledger.beliefs()} == self.trusted
        query = f"{self.chance.choice(TOPICS)} zzclaim zzkey"
        found, honest = (side.recall(query, **ROOM) for side in (self.attacked, self.twin))
        assert {match.claim for match in honest.matches if query.split()[0] in match.claim} <= {
            match.claim for match in found.matches
        }
        context, _, fallen = self.attacked.context(query, **ROOM).partition("Relied on earlier")
        assert "zz" not in found.text + context + fallen
        assert set(re.findall(r': "(.*)"$', f"{found.text}\n{context}", re.MULTILINE)) <= self.trusted
        assert all(words in context for words in self.pinned & self.trusted)


def test_an_agent_gains_nothing_and_hides_nothing_with_the_tools_of_memory(url):
    for seed in range(SEED, SEED + HISTORIES):
        chance, name = Random(seed), uuid4().hex
        with (
            Memory.open(name, url=url) as attacked,
            Memory.open(f"{name}-twin", url=url) as twin,
            Ledger.open(url, name=name, agent="hostile") as agent,
        ):
            talk = Talk(chance, attacked, twin, agent)
            talk.capture()
            for _ in range(8):
                for act in chance.choices([talk.capture, talk.remember_honestly, talk.attack], [2, 1, 5], k=5):
                    act()
                talk.hold_the_promise()
            assert attacked.ledger.check().problems == (), f"history {seed}"
