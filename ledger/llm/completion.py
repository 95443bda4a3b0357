"""The parts of a chat completion that are read. Endpoints vary, so the shape of each reply is checked."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from ledger.llm.calls import ModelFault
from ledger.llm.errors import ModelError
from ledger.llm.replies import declines, without_thoughts


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


class Tokens(BaseModel, frozen=True):
    prompt_tokens: int = Field(gt=0, lt=10**9)
    completion_tokens: int = Field(ge=0, lt=10**9)


class _Details(BaseModel, frozen=True):
    reasoning_tokens: int | None = Field(None, lt=10**9)


class _Usage(Tokens, _Details, frozen=True):
    total_tokens: int | None = Field(None, lt=10**9)
    completion_tokens_details: _Details | None = None

    @property
    def billed(self) -> Tokens:
        """Some endpoints count thoughts within the completion, some only in the total, and some apart from both."""
        thoughts = self.reasoning_tokens or (self.completion_tokens_details or self).reasoning_tokens or 0
        written = max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)
        return Tokens(prompt_tokens=self.prompt_tokens, completion_tokens=written + thoughts * (thoughts > written))


class _Alternative(BaseModel):
    token: str
    logprob: float | None


class _Position(BaseModel):
    token: str
    top_logprobs: list[_Alternative]


class _Logprobs(BaseModel):
    content: list[_Position]


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: Annotated[_Logprobs | None, WrapValidator(_or_none)] = None


class Completion(BaseModel, frozen=True):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | None, WrapValidator(_or_none)] = None

    @property
    def cut_off(self) -> bool:
        return self.choices[0].finish_reason in ("length", "max_tokens", "model_length")

    @property
    def text(self) -> str:
        """What the model wrote after its thoughts, finished or not."""
        content = self.choices[0].message.content or ""
        if not isinstance(content, str):
            content = "".join(part.text for part in content if part.type == "text")
        return without_thoughts(content)

    def answer(self) -> str:
        """The text, if it is a whole answer."""
        choice = self.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter" or declines(self.text):
            raise ModelError(ModelFault.REFUSAL, "refused to answer")
        if self.cut_off:
            raise ModelError(ModelFault.CUT_OFF, "was cut off before the end of its reply")
        if not self.text:
            raise ModelError(ModelFault.UNREADABLE, "sent an empty reply")
        return self.text

    def first_word_alternatives(self) -> list[tuple[str, float]]:
        """The likeliest first words, with their log-probabilities. Empty where the endpoint gives none."""
        logprobs = self.choices[0].logprobs
        for position in logprobs.content if logprobs else ():
            if word := position.token.strip(' \n"*▁Ġ'):
                if not self.text.lstrip('"*').startswith(word):
                    break  # These tokens are the model's thoughts.
                return [(each.token, each.logprob) for each in position.top_logprobs if each.logprob is not None]
        return []


def error_within(body: bytearray) -> dict[str, Any] | None:
    """A gateway that has already sent HTTP 200 reports a failure in the body, or in its choice."""
    try:
        reply = json.loads(body)
        choice = (reply.get("choices") or [{}])[0]
        error = reply.get("error") or choice.get("error") or choice.get("finish_reason") in ("error", "abort")
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        return None
    return (error if isinstance(error, dict) else {"message": error}) if error else None
