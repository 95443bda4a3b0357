"""Rules that may never end, as `n(?x) -> n(?x + 1)`, or that nobody vouches for, may only do so much in one go.

Past that they are set aside, until `ledger retry reason`. A rule has one allowance for its supported steps and another
for its conditional ones, so nothing that a proposer writes can use up the first.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ledger.core.vocabulary import Status
from ledger.rules.agenda import Rulebook
from ledger.rules.premises import Proposal
from ledger.rules.proposals import Firing

# Rounds and steps, by whether they are conditional. Each uses up its part of the whole.
ALLOWED = {False: (1000, 250_000), True: (100, 20_000)}
_RENEWED = -1


class Allowances:
    """What has been used since the rules last caught up. It is kept with the bookmark, so it outlasts a short pass."""

    def __init__(self, stored: Mapping[str, float]) -> None:
        self._used = dict(stored)
        self._this_round: set[str] = set()
        self.unsaved: dict[str, float | None] = {}

    def renewed(self) -> set[int]:
        """The rules that have missed some changes, and are now to be applied to all the ledger."""
        return {int(key.removesuffix("?")) for key, used in self._used.items() if used == _RENEWED}

    def applied_again(self) -> None:
        self._forget([key for key, used in self._used.items() if used == _RENEWED])

    def set_aside(self) -> list[int]:
        return sorted({int(key.removesuffix("?")) for key, used in self._used.items() if used >= 1})

    def is_spent(self, rule_id: int, conditional: bool) -> bool:
        return max(self._used.get(_key(rule_id, False), 0), self._used.get(_key(rule_id, conditional), 0)) >= 1

    def exhaust(self, rule_id: int) -> None:
        self._use(_key(rule_id, True), 1)

    def begin_round(self) -> None:
        self._this_round.clear()

    def caught_up(self) -> None:
        self._forget([key for key, used in self._used.items() if 0 <= used < 1])

    def granted(self, proposals: Iterable[Proposal], firings: Sequence[Firing], rules: Rulebook) -> Iterator[Proposal]:
        """Those that are within their rule's allowance."""
        if not rules.metered:
            yield from proposals
            return
        parents = {parent.node_id: parent for firing in firings for parent in firing.parents}
        for proposal in proposals:
            rule = parents[proposal.rule_id]
            facts = [parents[each] for each in proposal.parent_ids if each in parents and each != rule.node_id]
            conditional = any(each.standing is not Status.SUPPORTED for each in (rule, *facts))
            if self.is_spent(rule.node_id, conditional):
                continue
            key, (rounds, steps) = _key(rule.node_id, conditional), ALLOWED[conditional]
            grows = rule.node_id in rules.growing[conditional] and any(fact.origin is None for fact in facts)
            if grows or rule.unvouched:
                self._use(key, 1 / steps + (grows and key not in self._this_round) / rounds)
                self._this_round.add(key)
            yield proposal

    def _use(self, key: str, part: float) -> None:
        if self._used.get(key) != _RENEWED:
            self._used[key] = self.unsaved[key] = self._used.get(key, 0) + part

    def _forget(self, keys: Sequence[str]) -> None:
        for key in keys:
            del self._used[key]
            self.unsaved[key] = None


def _key(rule_id: int, conditional: bool) -> str:
    return f"{rule_id}{'?' * conditional}"
