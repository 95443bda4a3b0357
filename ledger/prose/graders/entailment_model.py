"""Runs a natural-language-inference classifier. It gives probabilities, and decides nothing."""

import hashlib
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledger.errors import Unavailable

SETTING = "LEDGER_ENTAILMENT_MODEL"
_BATCH_TOKENS = 1024  # Bounds memory. Larger batches are no faster on a CPU.
_USUAL_WINDOW = 512
_LONGEST_TOKEN = 32  # In characters. It spares tokenizing a megabyte only to find that it does not fit.
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Scores:
    entailment: float
    contradiction: float


class Classifier:
    """A sequence classifier from a folder, or a Hugging Face name with or without `@REVISION`."""

    def __init__(self, source: str) -> None:
        try:
            self._tokenizer, self._model = _load(source)
            self._entailment, self._contradiction = _labels(self._model.config.id2label)
        except ImportError as error:
            raise Unavailable(
                f"{SETTING} is set, but {error.name or 'a package that it needs'} is not installed. "
                "Run: pip install 'belief-ledger[entailment]'"
            ) from error
        except Exception as error:  # The hub, the tokenizers and the weight formats each raise their own.
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise Unavailable(
                f"cannot load the entailment model {source}: {cause}. "
                f"Set {SETTING} to the Hugging Face name, or the folder, of a model trained for entailment."
            ) from error
        positions = getattr(self._model.config, "max_position_embeddings", _USUAL_WINDOW)
        stated = self._tokenizer.model_max_length
        # A tokenizer that states no limit gives a huge one, and some models reserve two positions.
        self.window: int = stated if stated <= positions else positions - 2
        self.digest = self._digest()

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[Scores | None]:
        """For each premise and hypothesis; None where the model cannot read them whole."""
        import torch

        found: list[Scores | None] = [None] * len(pairs)
        with _quiet(), torch.inference_mode():
            encoded = {place: tokens for place, pair in enumerate(pairs) if (tokens := self._encode(*pair))}
            for batch in _batches({place: len(tokens["input_ids"]) for place, tokens in encoded.items()}):
                padded = self._tokenizer.pad([encoded[place] for place in batch], return_tensors="pt")
                for place, row in zip(batch, self._model(**padded).logits.softmax(-1).tolist(), strict=True):
                    if math.isnan(row[self._entailment]):
                        raise Unavailable("the entailment model gives no number for a score: its weights are damaged.")
                    against = 0.0 if self._contradiction is None else row[self._contradiction]
                    found[place] = Scores(row[self._entailment], against)
        return found

    def _encode(self, premise: str, hypothesis: str) -> Any | None:
        if len(premise) + len(hypothesis) > self.window * _LONGEST_TOKEN or _SURROGATE.search(premise + hypothesis):
            return None
        tokens = self._tokenizer(premise, hypothesis, truncation=False)
        # All characters outside the vocabulary look alike to the model, and a "[SEP]" in someone's text would move
        # the border between premise and hypothesis. Each shows as a special token too many.
        special = sum(map(set(self._tokenizer.all_special_ids).__contains__, tokens["input_ids"]))
        legible = special == self._tokenizer.num_special_tokens_to_add(pair=True)
        return tokens if legible and len(tokens["input_ids"]) <= self.window else None

    def _digest(self) -> str:
        """A name or a folder can come to hold another model, so what was loaded is identified by its content."""
        vocabulary = sorted(self._tokenizer.get_vocab().items())
        digest = hashlib.sha256(repr((self._entailment, self._contradiction, vocabulary)).encode())
        for _, tensor in sorted(self._model.state_dict().items()):
            digest.update(tensor.contiguous().numpy())
        return digest.hexdigest()


def _load(source: str) -> tuple[Any, Any]:
    if source.startswith(("/", ".", "~")):
        source = str(Path(source).expanduser())
        if not Path(source).is_dir():
            raise ValueError("there is no such folder")
    name, _, revision = (source, "", "") if Path(source).is_dir() else source.partition("@")
    options: dict[str, Any] = {"revision": revision or None, "trust_remote_code": False}
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    with _quiet():
        model, loading = AutoModelForSequenceClassification.from_pretrained(
            name, use_safetensors=True, output_loading_info=True, **options
        )
        if loading["missing_keys"]:  # They would be filled at random, and the model would still answer.
            raise ValueError(f"it has no weights for {min(loading['missing_keys'])}")
        # Half precision is slow on a CPU, and makes a score depend on its batch.
        return AutoTokenizer.from_pretrained(name, **options), model.to(torch.float32).eval()


def _labels(names: Mapping[int, str]) -> tuple[int, int | None]:
    """Where entailment and contradiction are among the outputs. Models differ, and some have only the first."""
    places = {name.lower(): place for place, name in names.items()}
    if "entailment" not in places or len(places) < 2:
        raise ValueError(f"its labels are {', '.join(names.values())}, and it needs entailment and at least one other")
    return places["entailment"], places.get("contradiction")


def _batches(lengths: Mapping[int, int]) -> Iterator[list[int]]:
    """Inputs of like length go together, so that little work is spent on padding."""
    batch: list[int] = []
    for place in sorted(lengths, key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[place] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


@contextmanager
def _quiet() -> Iterator[None]:
    """No progress bars or advice on standard error. The host program's settings are put back."""
    from huggingface_hub.utils import logging as hub
    from transformers.utils import logging

    level, hub_level, bars = logging.get_verbosity(), hub.get_verbosity(), logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        logging.set_verbosity(logging.CRITICAL)
        hub.set_verbosity(logging.CRITICAL)
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            hub.set_verbosity(hub_level)
            if bars:
                logging.enable_progress_bar()
