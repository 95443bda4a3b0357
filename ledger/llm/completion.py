"""The parts of a chat completion that are read. Endpoints vary, so the shape of each reply is checked."""

from typing import Annotated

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
    usage: Annotated[Tokens | None, WrapValidator(_or_none)] = None

    @property
    def cut_off(self) -> bool:
        return self.choices[0].finish_reason in ("length", "max_tokens", "model_length", "abort", "error")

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
