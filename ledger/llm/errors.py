"""The one error of a call to a model."""

from ledger.errors import Unavailable
from ledger.llm.calls import ModelFault


class ModelError(Unavailable):
    """The model gave no answer. That says nothing about the question, which can be asked again.

    With `bad_reply` the model itself wrote something, but not the JSON asked for. A gateway's error page is unreadable
    too, and is no doing of the model's. A `general` fault would meet any text.
    """

    def __init__(self, fault: ModelFault, message: str, *, bad_reply: bool = False, general: bool = False) -> None:
        super().__init__(message)
        self.fault = fault
        self.bad_reply, self.general = bad_reply, general
