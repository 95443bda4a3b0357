"""A language model as the proposer."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from ledger import llm
from ledger.errors import BadInput
from ledger.llm.calls import ModelCall, ModelFault
from ledger.prose.ladder import prompts, replies
from ledger.prose.ladder.drafts import words_of
from ledger.prose.ladder.parties import Brief, Draft, Rival, Setback
from ledger.prose.questions import Known

_Read = TypeVar("_Read")

_SHOWN_CHARACTERS = 2000  # Of a claim or an excerpt. The graders are never shown less than the whole.
_LATER_PATH_TEMPERATURE = 0.7


class ModelProposer:
    def __init__(self, model: llm.Model) -> None:
        self._model = model
        self.name = model.name
        self.provider = model.provider

    @property
    def calls(self) -> Sequence[ModelCall]:
        return self._model.calls

    def missing(self, brief: Brief) -> tuple[str, ...]:
        return self._ask("sufficiency", prompts.SUFFICIENCY, _brief(brief), replies.missing)

    def propose(self, brief: Brief, path: int, setbacks: Sequence[Setback]) -> Draft:
        data = _brief(brief)
        if setbacks:
            data["refused"] = [_setback(setback) for setback in setbacks]
        temperature = 0 if path == 1 else _LATER_PATH_TEMPERATURE
        return self._ask("repair" if setbacks else "derivation", prompts.DERIVATION, data, replies.draft, temperature)

    def needed(self, claim: str, parents: Sequence[str]) -> frozenset[int]:
        premises = {str(number): _clipped(parent) for number, parent in enumerate(parents, 1)}
        return self._ask("minimal support", prompts.SUPPORT, {"premises": premises, "claim": claim}, replies.needed)

    def rival(self, brief: Brief, conclusion: str) -> Rival | None:
        data = _brief(brief) | {"conclusion": conclusion}
        return self._ask("counter-derivation", prompts.COUNTER, data, replies.rival)

    def _ask(
        self,
        purpose: str,
        system: str,
        data: Mapping[str, object],
        read: Callable[[replies.Reply], _Read],
        temperature: float = 0,
    ) -> _Read:
        """A reply of the wrong shape is a fault, like one that is cut off. It is asked for once more."""
        problems: list[str] = []

        def check(reply: replies.Reply) -> None:
            try:
                read(reply)
            except BadInput as error:
                problems.append(str(error))
                # The problem may quote the model, so it stays out of a message that no erasure reaches.
                message = f"gave a {purpose} reply of the wrong shape"
                raise llm.ModelError(ModelFault.UNREADABLE, message, bad_reply=True) from None

        ask = partial(self._model.ask_json, system, purpose=purpose, temperature=temperature, check=check)
        try:
            return read(ask(llm.quote(data)))
        except llm.ModelError:
            if not problems:
                raise
        return read(ask(llm.quote({**data, "problem_with_your_last_reply": problems[0]})))


def _brief(brief: Brief) -> dict[str, object]:
    return {"question": brief.question, "evidence": [_known(known) for known in brief.evidence]}


def _known(known: Known) -> dict[str, object]:
    fields = {
        "node_id": known.node_id,
        "claim": _clipped(known.claim),
        "formula": known.formula and _clipped(known.formula),
        "excerpt": known.excerpt and known.excerpt != known.claim and _clipped(known.excerpt),
        "label": known.label,
        "status": known.status,
        "source": known.source,
        "timestamp": known.timestamp and known.timestamp.isoformat(),
    }
    return {name: value for name, value in fields.items() if value}


def _setback(setback: Setback) -> dict[str, object]:
    if setback.step is None:
        return {"reason": setback.reason}
    return {"step": words_of(setback.step), "parent_node_ids": setback.step.parent_node_ids, "reason": setback.reason}


def _clipped(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} [cut short]"
