from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ledger.core.checkers import VERIFIERS, check
from ledger.core.formula import parse
from ledger.core.verification import Parent, StepToCheck

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def _verdict(claim, *parents, assumptions=(), now=NOW, verifiers=VERIFIERS):
    cited = [Parent(0, parent, parse(parent)) if isinstance(parent, str) else parent for parent in parents]
    numbered = tuple(replace(parent, node_id=number) for number, parent in enumerate(cited, 1))
    return check(StepToCheck(0, claim, parse(claim), numbered, assumptions), now, verifiers)


@pytest.fixture(scope="session")
def verdict():
    """Check a claim against parents, each a formula or a `Parent`. They are numbered from 1."""
    return _verdict
