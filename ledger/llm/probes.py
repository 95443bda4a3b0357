"""An endpoint may fail on one text alone, and in any way. A call that holds no user's text tells whether it did."""

from ledger.llm.calls import ModelFault
from ledger.llm.errors import ModelError
from ledger.llm.model import Model

OF_ONE_TEXT = (ModelFault.CUT_OFF, ModelFault.REFUSAL, ModelFault.UNREADABLE)
PROBE = "Reply with the one word: ready"


def affects_all(model: Model | None, error: ModelError) -> bool:
    """With no `model` to ask, a fault is taken to, unless it is plainly of one text."""
    if error.general or error.fault in (ModelFault.SPENDING_CAP, ModelFault.RATE_LIMITED):
        return True
    if error.fault in OF_ONE_TEXT or model is None:
        return error.fault not in OF_ONE_TEXT
    try:
        probe(model)
    except ModelError:
        return True
    return False


def probe(model: Model) -> None:
    """Raises unless the endpoint is up. A poor reply shows that it is."""
    try:
        model.ask(PROBE, "ready?", purpose="probe")
    except ModelError as error:
        if error.general or error.fault not in OF_ONE_TEXT:
            raise
