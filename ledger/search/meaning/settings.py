"""Which models are wanted. Nothing heavy is imported to find that out."""

import os
from functools import cache
from importlib.util import find_spec
from typing import Self

from ledger.errors import Unavailable

EMBEDDING = "LEDGER_EMBEDDING_MODEL"
RERANKER = "LEDGER_RERANKER_MODEL"
DEFAULT = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"


class ModelDown(Unavailable):
    """Search goes on without the model."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, ImportError):
            return cls(f"it needs: pip install 'belief-ledger[{'llm' if error.name == 'openai' else 'semantic'}]'")
        return cls(str(error).strip().partition("\n")[0][:300] or type(error).__name__)


def source_of(setting: str) -> str | None:
    given = os.environ.get(setting, "").strip()
    if given:
        return None if given.lower() == "none" else given
    return DEFAULT if setting == EMBEDDING and (_has_extra() or variable("URL")) else None


def variable(name: str) -> str | None:
    return os.environ.get(f"LEDGER_EMBEDDING_{name}", "").strip() or None


@cache
def _has_extra() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))
