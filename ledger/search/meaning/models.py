"""An embedding model and a reranker, as search uses them."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from ledger.search.meaning.network import Floats, Network
from ledger.search.meaning.settings import DEFAULT, EMBEDDING, ModelDown, variable

# Sentences about nothing. Models differ in how near they put unrelated texts, and these show it for each query.
_NOTHINGS = (
    "That is how it is, more or less.",
    "What about that one, then?",
    "Thanks, all right.",
    "Das ist so, wie ich es sage.",
    "Así son las cosas, más o menos.",
    "C'est comme ça, plus ou moins.",
    "Tak to już jest, mniej więcej.",
)
_SIGNS = 1024
_ENGLISH_BERT = 30522  # The size of its vocabulary.
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")
_OTHER_SCRIPTS = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)


class Embedder:
    """Vectors are compared only if their models have the same `key`."""

    def __init__(self, source: str) -> None:
        self._embed, identity, self._prompts, self._is_english = _remote(source) if variable("URL") else _local(source)
        self.nothings = self.vectors(_NOTHINGS)
        self.size = self.nothings.shape[1]
        # An endpoint may come to serve another model under the same name, which seldom has the same greatest element.
        mark = identity, self.size, self._prompts, int(self.nothings[0].argmax()) if variable("URL") else None
        self.key = hashlib.sha256(repr(mark).encode()).hexdigest()[:16]
        # NumPy never changes what this generator gives.
        self._planes = np.random.RandomState(0).standard_normal((self.size, _SIGNS)).astype(np.float32)

    def reads(self, query: str) -> bool:
        """To an English model, all texts in another script look alike."""
        return not self._is_english or len(_OTHER_SCRIPTS.findall(query)) * 4 < sum(map(str.isalpha, query))

    def vectors(self, texts: Sequence[str], are_queries: bool = False) -> Floats:
        """Each of length one."""
        try:
            found = np.array(self._embed([self._prompts[are_queries] + text for text in texts]), np.float32)
            with np.errstate(all="ignore"):
                found /= np.linalg.norm(found, axis=1, keepdims=True)
        except Exception as error:
            raise ModelDown.of(error) from error
        if found.shape != (len(texts), getattr(self, "size", found.shape[1])) or not np.isfinite(found).all():
            raise ModelDown("it did not give each text a vector of the usual size")
        return found

    def signs(self, vector: Floats) -> bytes:
        """On which side of each of some random planes it lies. The nearer two vectors, the more of these they share."""
        return np.packbits(np.einsum("i,ij", vector, self._planes) > 0).tobytes()


class _Backend(NamedTuple):
    """`prompts` go before a stored text, and before a query."""

    embed: Callable[[Sequence[str]], Sequence[Sequence[float] | Floats]]
    identity: str
    prompts: tuple[str, str] = ("", "")
    is_english: bool = False


def _local(source: str) -> _Backend:
    """It follows the settings that sentence-transformers keeps beside a model."""
    network = Network(source, "AutoModel")
    config = network.settings("config.json")
    if any(name.endswith("Classification") for name in config.get("architectures") or ()):
        raise ValueError("it is a classifier or a reranker, and not an embedding model")
    pooling = network.settings("1_Pooling/config.json") or {"pooling_mode_mean_tokens": True}
    by_first = pooling.get("pooling_mode_cls_token")
    is_plain = all(module["type"].endswith(_PLAIN_MODULES) for module in network.settings("modules.json"))
    if not (is_plain and (by_first or pooling.get("pooling_mode_mean_tokens"))):
        raise ValueError("its vector is neither its first token's nor the mean of all. Serve it from an endpoint")

    def embed(texts: Sequence[str]) -> list[Floats]:
        outputs = dict(network.run(texts))
        return [outputs[place][0] if by_first else outputs[place].mean(axis=0) for place in range(len(texts))]

    prompts = network.settings("config_sentence_transformers.json").get("prompts") or {}
    stored = prompts.get("document") or prompts.get("passage") or ""
    return _Backend(
        embed, network.digest(), (stored, prompts.get("query") or ""), config.get("vocab_size") == _ENGLISH_BERT
    )


def _remote(source: str) -> _Backend:
    from ledger.llm.calls import ModelFault
    from ledger.llm.endpoint import Endpoint
    from ledger.llm.errors import ModelError
    from ledger.llm.settings import Settings

    if source == DEFAULT:
        raise ValueError(f"LEDGER_EMBEDDING_URL is set, so set {EMBEDDING} to the name of a model there")
    settings = Settings("embedding", variable("URL") or "", source, variable("KEY"), timeout=20, retries=0)
    endpoint = Endpoint(settings)

    def embed(texts: Sequence[str]) -> list[list[float]]:
        """A text that is refused is cut shorter, and at last stands for nothing, lest it hold up all after it."""
        try:
            return endpoint.embed(texts)
        except ModelError as error:
            if error.fault not in (ModelFault.REJECTED, ModelFault.REFUSAL) or texts[0] == _NOTHINGS[0]:
                raise
        if len(texts) > 1:
            return [vector for text in texts for vector in embed([text])]
        return embed([texts[0][: len(texts[0]) // 2] if len(texts[0]) > 200 else _NOTHINGS[0]])

    return _Backend(embed, source)


class Reranker:
    """A cross-encoder, which reads a query and a passage together."""

    def __init__(self, source: str) -> None:
        self._network = Network(source, "AutoModelForSequenceClassification")
        self.order("a", ["a"], [1])

    def order(self, query: str, texts: Sequence[str], ranks: Sequence[float]) -> list[int]:
        """The places of the texts, the best first. Their `ranks` count too, as those know dates and neighbours."""
        try:
            outputs = dict(self._network.run([(query, text) for text in texts]))
        except Exception as error:
            raise ModelDown.of(error) from error
        if outputs[0].shape != (1,):
            raise ModelDown("it is no reranker, as it does not give a text one score")
        both = np.array([[outputs[place][0] for place in range(len(texts))], ranks])
        return [int(place) for place in np.argsort(-(both / (both.std(axis=1, keepdims=True) + 1e-9)).sum(axis=0))]
