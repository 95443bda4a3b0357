"""The one error of a call to a model."""

from ledger.errors import Unavailable
from ledger.records.model_calls import ModelFault


class ModelError(Unavailable):
    """The model gave no answer. That says nothing about the question, which can be asked again."""

    def __init__(self, fault: ModelFault, message: str) -> None:
        super().__init__(message)
        self.fault = fault
