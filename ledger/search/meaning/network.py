"""Runs a local text model: in ONNX Runtime or, if it has no ONNX file, in PyTorch."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Floats = NDArray[np.float32]
_Forward = Callable[[dict[str, NDArray[np.int64]]], Floats]

_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
_WINDOW = 256  # In tokens, which is a passage of English.
_BATCH_TOKENS = 512  # Larger batches are no faster on a CPU.


class Network:
    """`source` is a folder, or a Hugging Face name with or without `@REVISION`. `kind` is a class of transformers."""

    def __init__(self, source: str, kind: str) -> None:
        self._folder = Path(source).expanduser() if source.startswith(("/", ".", "~")) else _fetched(source)
        if not (weights := _weights_in(self._folder)):
            raise ValueError(f"found no tokenizer.json beside one of {', '.join(_WEIGHTS)}")
        self._weights = weights
        self._tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW)
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in someone's text stays text.
        self._forward = _onnx(weights) if weights.suffix == ".onnx" else _torch(self._folder, kind)

    def digest(self) -> str:
        with self._weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def settings(self, name: str) -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def run(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Iterator[tuple[int, Floats]]:
        """The place of each text, and its output. That has a row for each token, or else a score for each label."""
        encoded = [self._tokenizer.encode(*([text] if isinstance(text, str) else text)) for text in texts]
        waiting = sorted(range(len(encoded)), key=lambda place: -len(encoded[place]))
        while waiting:
            longest = len(encoded[waiting[0]])
            batch, waiting = waiting[: _BATCH_TOKENS // longest], waiting[_BATCH_TOKENS // longest :]
            for place in batch:
                encoded[place].pad(longest)
            parts = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
            fed = {name: np.array([getattr(encoded[place], part) for place in batch]) for name, part in parts.items()}
            for place, output, mask in zip(batch, self._forward(fed), fed["attention_mask"], strict=True):
                yield place, output[: mask.sum()]


def _weights_in(folder: Path) -> Path | None:
    found = [folder / name for name in _WEIGHTS if (folder / name).exists()]
    return found[0] if found and (folder / "tokenizer.json").exists() else None


def _fetched(source: str) -> Path:
    """The hub is asked only for a model that is not here yet."""
    from huggingface_hub import list_repo_files, snapshot_download, try_to_load_from_cache

    name, _, given = source.partition("@")
    revision = given or None
    with suppress(TypeError):
        if _weights_in(folder := Path(try_to_load_from_cache(name, "tokenizer.json", revision=revision)).parent):
            return folder
    offered = list_repo_files(name, revision=revision)
    weights = [f"{file}*" for file in _WEIGHTS if file in offered][:1]
    snapshot_download(name, revision=revision, allow_patterns=["*config*.json", "modules.json", *weights])
    # Last, as the sign that the rest is here.
    return Path(snapshot_download(name, revision=revision, allow_patterns=["tokenizer.json"]))


def _onnx(weights: Path) -> _Forward:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # The database needs the cores next.
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]
    return lambda fed: session.run(None, {name: fed[name] for name in wanted})[0]


def _torch(folder: Path, kind: str) -> _Forward:
    try:
        import torch
        import transformers
    except ImportError:
        raise ValueError("it has no ONNX file, so it needs: pip install 'belief-ledger[entailment]'") from None
    transformers.utils.logging.disable_progress_bar()
    model = getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False).float().eval()

    def forward(fed: dict[str, NDArray[np.int64]]) -> Floats:
        if getattr(model.config, "type_vocab_size", 0) < 2:
            del fed["token_type_ids"]
        with torch.inference_mode():
            return np.asarray(model(**{name: torch.from_numpy(ids) for name, ids in fed.items()})[0])

    return forward
