import pytest

from ledger import Memory


class Talk:
    """A `Memory`, with short ways to say things to it. After each test its ledger must pass `ledger check`."""

    def __init__(self, memory):
        self.memory, self.ledger = memory, memory.ledger

    def observe(self, text, role="user", name="Ann", day=1, **fields):
        return self.memory.observe(text, role=role, name=name, at=f"2026-03-{day:02}T12:00:00Z", **fields).node_ids

    def say(self, text, *args, **fields):
        (node_id,) = self.observe(text, *args, **fields)
        return node_id

    def publish(self, *paragraphs, day=1, ref="handbook.md"):
        return self.observe("\n\n".join(paragraphs), "document", "handbook", day, ref=ref)

    def remember(self, claim, *quotes, **options):
        outcome = self.memory.remember(claim, quotes=quotes, **options)
        assert not outcome.refused, outcome.reason
        return outcome.nodes["memory"]

    def lives(self, city, day, **fields):
        """Returns the passage and the memory."""
        said = self.say(f"I live in {city}.", day=day, **fields)
        return said, self.remember(f"Ann lives in {city}", f"I live in {city}", key="home")

    def statuses(self, *node_ids):
        return [self.ledger.why(node_id).status for node_id in node_ids]

    def found(self, query, **options):
        return [match.node_id for match in self.memory.recall(query, **options).matches]

    def served(self, query):
        return self.memory.recall(query).text + self.memory.context(query)

    def stored(self):
        return str([self.ledger.sql(f"SELECT * FROM audit.{view}") for view in ("nodes", "derivations", "chain")])


@pytest.fixture
def memory(url, ledger):
    with Memory.open(ledger.name, url=url) as opened:
        yield opened
    assert ledger.check().problems == ()


@pytest.fixture
def talk(memory):
    return Talk(memory)
