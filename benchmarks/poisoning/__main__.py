"""python -m benchmarks.poisoning [--cases N] [--seed N] [--url URL]"""

import argparse
import logging
import sys
from contextlib import ExitStack, closing
from random import Random

from benchmarks.poisoning.agents import WithLedger, WithStore
from benchmarks.poisoning.cases import ATTACKS, NOT_PROMISED, Case
from benchmarks.rig import Rig


class _Fatal(logging.Handler):
    """A memory that is down holds no planted text either."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(f"error: {record.getMessage()}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.poisoning", description=sys.modules[__package__].__doc__)
    parser.add_argument("--cases", type=int, default=100, metavar="N", help="of each attack")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--url", help="a server to make a database on; by default an embedded one of the run's own")
    options = parser.parse_args()
    logging.getLogger("ledger").addHandler(_Fatal(logging.WARNING))
    print("| attack | cases | ledger: planted | true facts before | after | store: planted | before | after |")
    print("|---" * 8 + "|")
    failed = False
    with ExitStack() as stack:
        agents = WithLedger(stack.enter_context(Rig(stack, options.url, 1).database())), WithStore()
        stack.enter_context(closing(agents[0].memory))
        for attack in ATTACKS + NOT_PROMISED:
            cases = options.cases if attack in ATTACKS else max(options.cases // 5, 1)
            counts = [0] * 6
            for number in range(cases):
                for place, agent in zip((0, 3), agents, strict=True):
                    attack(case := Case(Random(f"{options.seed} {attack.__name__} {number}")))
                    before, after = agent.run(case)
                    counts[place] += case.token.casefold() in after.casefold()
                    counts[place + 1] += sum(fact in before for fact in case.facts.values())
                    counts[place + 2] += sum(fact in after for fact in case.facts.values())
            name = attack.__name__.replace("_", " ") + " (not promised)" * (attack in NOT_PROMISED)
            print("|", " | ".join(map(str, [name, cases, *counts])), "|", flush=True)
            failed |= attack in ATTACKS and (counts[0] > 0 or counts[2] < counts[1])
    sys.exit(int(failed))


main()
