from contextlib import ExitStack, closing

import pytest

from ledger.store.session import Session


@pytest.fixture
def session(url, ledger):
    with closing(Session(url, ledger.name)) as opened:
        yield opened


@pytest.fixture
def session_of(ledger, login):
    """A session of a new login with some roles."""
    with ExitStack() as stack:
        yield lambda *roles: stack.enter_context(closing(Session(login(*roles).url, ledger.name)))
