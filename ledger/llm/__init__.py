"""The one client for language models. Importing it does not import `openai`: the first call does."""

from ledger.llm.errors import ModelError
from ledger.llm.meter import MemoryMeter, Meter
from ledger.llm.model import Model
from ledger.llm.settings import Settings
from ledger.text import quote

__all__ = ["MemoryMeter", "Meter", "Model", "ModelError", "Settings", "quote"]
