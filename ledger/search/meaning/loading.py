"""Loads each model once, and leaves one that has failed alone for a while."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ledger.search.meaning.settings import EMBEDDING, ModelDown, source_of, variable

_REST_SECONDS = 60
_lock = threading.Lock()
_models: dict[object, object] = {}
_failures: dict[object, tuple[float, str]] = {}


@contextmanager
def model_of(setting: str) -> Iterator[Any]:
    """If the model fails, here or within the block, log why and raise `ModelDown`."""
    source = source_of(setting) or ""
    key = setting, source, variable("URL"), variable("KEY")
    try:
        with _lock:
            until, cause = _failures.get(key, (0, ""))
            if not (model := _models.get(key)) and time.monotonic() >= until:
                model = _models[key] = _load(setting, source)
        if model:
            yield model
            return
    except ModelDown as error:
        cause = f"cannot use the model {source} ({setting}): {error}"
        _failures[key] = time.monotonic() + _REST_SECONDS, cause
        _models.pop(key, None)
        logging.getLogger("ledger.meaning").warning("%s", cause)
    raise ModelDown(cause)


def _load(setting: str, source: str) -> object:
    try:
        from ledger.search.meaning.models import Embedder, Reranker

        return Embedder(source) if setting == EMBEDDING else Reranker(source)
    except Exception as error:  # The hub, the tokenizers and the weight formats each raise their own.
        raise ModelDown.of(error) from error
