"""A language model in one role. Every call is capped, counted, and ends in an answer or a `ModelError`."""

import math
import re
import time
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ledger.errors import Unavailable
from ledger.llm import replies
from ledger.llm.calls import ModelCall, ModelFault
from ledger.llm.completion import Completion, Tokens
from ledger.llm.errors import ModelError
from ledger.llm.meter import MemoryMeter, Meter
from ledger.llm.settings import Settings
from ledger.text import storable

if TYPE_CHECKING:
    from ledger.llm.endpoint import Endpoint

_Answer = TypeVar("_Answer")

_MAX_TOKENS = 2048
_ONE_WORD = "Answer with one word: Yes or No."
_A_SCORE = 'Reply only with JSON: {"probability": P}, where P, from 0 to 1, is the probability that the answer is yes.'
_ADVICE = {ModelFault.CUT_OFF: "MAX_TOKENS", ModelFault.TIMEOUT: "TIMEOUT"}


class Model:
    """`calls` lists every call made through this object, failed ones too. Not for use by two threads at once."""

    def __init__(
        self, settings: Settings, meter: Meter | None = None, time_left: Callable[[], float] = lambda: math.inf
    ) -> None:
        self.name = settings.model
        self.provider = settings.provider
        self.calls: list[ModelCall] = []
        self._settings = settings
        self._meter = MemoryMeter() if meter is None else meter
        self._time_left = time_left
        self._gives_logprobs = True

    def __repr__(self) -> str:
        return f"<Model {self._settings.role}: {self.name} at {self.provider}>"

    @property
    def setup(self) -> str:
        """Differs for settings under which a text that failed might not."""
        return f"{self.name}@{self.provider} {self._settings.max_tokens}"

    def ask(
        self, system: str, user: str, *, purpose: str, temperature: float = 0, max_tokens: int = _MAX_TOKENS
    ) -> str:
        return self._call(system, user, purpose, Completion.answer, temperature, max_tokens)

    def ask_json(
        self,
        system: str,
        user: str,
        *,
        purpose: str,
        temperature: float = 0,
        max_tokens: int = _MAX_TOKENS,
        check: Callable[[dict[str, Any]], object] | None = None,
    ) -> dict[str, Any]:
        """The one JSON object in the reply, which the prompt must ask for.

        A `ModelError` from `check`, worded like "gave no verdict", is recorded as the fault of this call.
        """

        def read(completion: Completion) -> dict[str, Any]:
            found = replies.json_object(completion.answer())
            if check:
                check(found)
            return found

        return self._call(system, user, purpose, read, temperature, max_tokens)

    def probability(self, system: str, user: str, *, purpose: str) -> float:
        """The probability of "yes" to a question: from log-probabilities, or else a score that the model states."""
        if self._gives_logprobs:
            try:
                chance = self._call(f"{system}\n\n{_ONE_WORD}", user, purpose, self._first_word, 0, 16, logprobs=True)
            except ModelError as error:
                if error.general or error.fault is not ModelFault.REJECTED:
                    raise
                chance, self._gives_logprobs = None, False  # A model that thinks first may refuse so short a reply.
            if chance is not None:
                return chance
        return self._call(f"{system}\n\n{_A_SCORE}", user, purpose, _stated_score, 0, _MAX_TOKENS)

    def _first_word(self, completion: Completion) -> float | None:
        # Only the first word is wanted, so this call alone may run into its limit.
        if not completion.cut_off:
            completion.answer()
        if not (alternatives := completion.first_word_alternatives()):
            self._gives_logprobs = False
            return None if completion.cut_off else replies.stated_score(completion.text)
        return replies.chance_of_yes(alternatives) if re.match(r"(?i)\W*(yes|no)\b", completion.text) else None

    def _call(
        self,
        system: str,
        user: str,
        purpose: str,
        read: Callable[[Completion], _Answer],
        temperature: float,
        max_tokens: int,
        *,
        logprobs: bool = False,
    ) -> _Answer:
        settings, endpoint = self._settings, self._endpoint
        system, user = storable(system), storable(user)
        if settings.max_tokens and not logprobs:
            max_tokens = settings.max_tokens
        tokens, started = None, time.perf_counter()
        try:
            self._check_cap()
            endpoint.rest(self._meter.rest(settings.role, self.provider, self.name))
            reply = endpoint.complete(
                system,
                user,
                temperature=temperature,
                max_tokens=max_tokens,
                logprobs=logprobs,
                seconds=self._time_left(),
            )
            tokens = reply.usage and reply.usage.billed
            if tokens is None and (cap := self._cap_variable):
                # Counted at the most it could be (a token a byte), so that asking again cannot spend without end.
                tokens = Tokens(prompt_tokens=len(f"{system}\n{user}".encode()), completion_tokens=max_tokens)
                raise ModelError(
                    ModelFault.REJECTED, f"reports no token counts, so {cap} cannot be enforced", general=True
                )
            answer = read(reply)
        except ModelError as error:
            self._record(purpose, tokens, started, error.fault)
            advice = f" See {settings.variable(_ADVICE[error.fault])}." if error.fault in _ADVICE else ""
            message = f"The {settings.role} ({self.name} at {self.provider}) {error}.{advice}"
            failure = ModelError(error.fault, message, bad_reply=error.bad_reply, general=error.general)
        else:
            self._record(purpose, tokens, started, None)
            return answer
        # Raised out here, it is chained to nothing that holds the request, and with it the key.
        raise failure

    @property
    def _cap_variable(self) -> str | None:
        if self._settings.cap_cost is not None:
            return self._settings.variable("CAP_COST")
        return None if self._settings.cap_tokens is None else self._settings.variable("CAP_TOKENS")

    def _check_cap(self) -> None:
        if self._cap_variable is None:
            return
        settings = self._settings
        tokens, cost = self._meter.spent(settings.role)
        for name, spent, cap in (("CAP_TOKENS", tokens, settings.cap_tokens), ("CAP_COST", cost, settings.cap_cost)):
            if cap is not None and spent >= cap:
                raise ModelError(
                    ModelFault.SPENDING_CAP,
                    f"has used {spent} in the last 24 hours, and {settings.variable(name)} is {cap}",
                )

    def _record(self, purpose: str, tokens: Tokens | None, started: float, fault: ModelFault | None) -> None:
        call = ModelCall(
            role=self._settings.role,
            purpose=purpose,
            provider=self.provider,
            model=self.name,
            prompt_tokens=tokens.prompt_tokens if tokens else None,
            completion_tokens=tokens.completion_tokens if tokens else None,
            cost=self._settings.cost(tokens.prompt_tokens, tokens.completion_tokens) if tokens else None,
            latency_ms=round((time.perf_counter() - started) * 1000, 3),
            error=fault,
            retry_after=round(self._endpoint.rest_left, 3) or None if fault else None,
        )
        self.calls.append(call)
        self._meter.record(call)

    @cached_property
    def _endpoint(self) -> "Endpoint":
        try:
            from ledger.llm.endpoint import Endpoint
        except ModuleNotFoundError as error:
            if error.name != "openai":
                raise
            raise Unavailable(
                f"{self._settings.variable('URL')} is set, but the client is not installed: "
                "pip install 'belief-ledger[llm]'"
            ) from None
        endpoint = Endpoint(self._settings)
        weakref.finalize(self, endpoint.close)
        return endpoint


def _stated_score(completion: Completion) -> float:
    if (score := replies.stated_score(completion.answer())) is None:
        raise ModelError(ModelFault.UNREADABLE, "stated no probability from 0 to 1")
    return score
