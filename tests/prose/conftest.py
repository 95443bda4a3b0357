import pytest

from ladder_scene import Scene
from scripted_model import ScriptedModel


@pytest.fixture
def scene(ledger, monkeypatch):
    monkeypatch.delenv("LEDGER_ENTAILMENT_MODEL", raising=False)
    with ScriptedModel() as proposer, ScriptedModel() as judge:
        yield Scene(ledger, proposer, judge, monkeypatch)
