"""Random histories, on the product and on a plain model of it.

LEDGER_TEST_HISTORIES sets how many are run, and LEDGER_TEST_SEED which, so that a long run can be split. With `-s` it
prints in how many of them each case arose.
"""

import os
from contextlib import closing

from model import cases
from model.machine import run_histories
from model.product import Product

HISTORIES = int(os.environ.get("LEDGER_TEST_HISTORIES", "150"))
SEED = int(os.environ.get("LEDGER_TEST_SEED", "0"))


def test_the_ledger_agrees_with_a_plain_model_after_every_operation(url, tmp_path):
    with closing(Product(url, tmp_path)) as product:
        tally = run_histories(product, HISTORIES, SEED)
    print(*(f"\n{count:>8,} {case}" for case, count in tally.most_common()))

    required = cases.ALL if HISTORIES >= 300 else cases.COMMON if HISTORIES >= 100 else set()
    assert required - tally.keys() == set()
