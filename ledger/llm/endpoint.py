"""HTTP to one endpoint: its key, the deadline and the retries. The only module that imports `openai`."""

import json
import math
import random
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from operator import itemgetter
from typing import Any

import openai
from pydantic import ValidationError

from ledger.llm.calls import ModelFault
from ledger.llm.completion import Completion, error_within
from ledger.llm.errors import ModelError
from ledger.llm.settings import Settings

LONGEST_WAIT = 60
_DENIAL_SECONDS = 30
_REPLY_BYTES = 8 * 1024 * 1024
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
# The package reads this one back from its own request.
_RAW_RESPONSE = "x-stainless-raw-response"


class _Transient(ModelError):
    """A fault that the same request may not meet again."""


@dataclass(slots=True)
class _Learnt:
    """What an endpoint has said, which holds for every call that this process makes to it."""

    unsupported: set[str] = field(default_factory=set)
    not_before: float = 0
    denial: tuple[float, str] = (0, "")


@cache
def _learnt(url: str, model: str, key: str | None) -> _Learnt:
    return _Learnt()


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._learnt = _learnt(settings.url, settings.model, settings.key)
        self._unsupported = self._learnt.unsupported
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key="unused",
            timeout=settings.timeout,
            # The package's own retries would come back early after a long Retry-After.
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [self._sign]}),
        )

    def close(self) -> None:
        self._client.close()

    def rest(self, seconds: float) -> None:
        self._learnt.not_before = max(self._learnt.not_before, time.monotonic() + seconds)

    @property
    def rest_left(self) -> float:
        return max(self._learnt.not_before - time.monotonic(), 0)

    def complete(
        self, system: str, user: str, *, temperature: float, max_tokens: int, logprobs: bool, seconds: float
    ) -> Completion:
        """It ends within `seconds`, retries included."""
        deadline, retries = time.monotonic() + seconds, 0
        if time.monotonic() < self._learnt.denial[0]:
            raise ModelError(ModelFault.REJECTED, self._learnt.denial[1], general=True)
        while True:
            if (wait := self.rest_left) > max(min(LONGEST_WAIT, deadline - time.monotonic()), 0):
                raise ModelError(ModelFault.RATE_LIMITED, f"asked for no more calls in the next {wait:.0f} s")
            time.sleep(wait)
            options = self._options(temperature, max_tokens, logprobs)
            try:
                return self._send(
                    system, user, options, max(min(self._settings.timeout, deadline - time.monotonic()), 0.001)
                )
            except openai.APIStatusError as error:
                if self._learn_unsupported(error, options):
                    continue
                failure = self._explain(error.status_code, error.body)
                delay = retry_after(error.response.headers, datetime.now(UTC))
            except ModelError as error:
                failure, delay = error, None
            if failure.general and failure.fault is ModelFault.REJECTED:
                self._learnt.denial = time.monotonic() + _DENIAL_SECONDS, str(failure)
            if not isinstance(failure, _Transient):
                raise failure
            self.rest(delay or 0)
            pause = min(0.5 * 2**retries, 8) * random.uniform(0.75, 1) if delay is None else 0
            if retries == self._settings.retries or time.monotonic() + pause >= deadline:
                raise failure
            time.sleep(pause)
            retries += 1

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """It is not tried again, as someone is waiting."""
        try:
            create = self._client.embeddings.with_streaming_response.create
            body = self._body(partial(create, input=list(texts), encoding_format="float"), self._settings.timeout)
            return [item["embedding"] for item in sorted(json.loads(body)["data"], key=itemgetter("index"))]
        except openai.APIStatusError as error:
            raise self._explain(error.status_code, error.body) from None
        except (ValueError, LookupError, TypeError):
            raise ModelError(ModelFault.UNREADABLE, "sent something that is not a list of embeddings") from None

    def _sign(self, request: Any) -> None:
        """Send this role's key, and none of the headers that the package takes from `OPENAI_*` variables."""
        for name in set(request.headers) - _HEADERS - {_RAW_RESPONSE}:
            del request.headers[name]
        if self._settings.key:
            request.headers["Authorization"] = f"Bearer {self._settings.key}"

    def _options(self, temperature: float, max_tokens: int, logprobs: bool) -> dict[str, Any]:
        options: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens": max_tokens
        }
        if "temperature" not in self._unsupported:
            options["temperature"] = temperature
        if logprobs and "logprobs" not in self._unsupported:
            options |= {"logprobs": True, "top_logprobs": 5}
        return options

    def _learn_unsupported(self, error: openai.APIStatusError, options: Mapping[str, object]) -> bool:
        """Reasoning models reject some options by name. Each is given up once, so this ends."""
        if error.status_code not in (400, 403, 422):
            return False
        signs = {"max_tokens": "max_completion_tokens", "temperature": "temperature", "logprobs": "logprobs"}
        named = {option for option, sign in signs.items() if option in options and sign in error.message.lower()}
        self._unsupported |= named
        return bool(named)

    def _send(self, system: str, user: str, options: Mapping[str, Any], timeout: float) -> Completion:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        create = self._client.chat.completions.with_streaming_response.create
        body = self._body(partial(create, messages=messages, **options), timeout)
        if error := error_within(body):
            code = str(error.get("code"))
            raise self._explain(int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502, error)
        try:
            return Completion.model_validate_json(body)
        except ValidationError:
            problem = "sent something that is not a chat completion"
            raise ModelError(ModelFault.UNREADABLE, problem, general=True) from None

    def _body(self, create: Callable[..., Any], timeout: float) -> bytearray:
        deadline = time.monotonic() + timeout
        body = bytearray()
        try:
            with create(model=self._settings.model, timeout=timeout) as response:
                # The package times each read, so a reply that trickles in would never time out.
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline or len(body) > _REPLY_BYTES:
                        break
        except openai.APIStatusError:
            raise
        except Exception as error:  # A body that breaks off raises the errors of whichever HTTP library is beneath.
            if time.monotonic() < deadline and not isinstance(error, openai.APITimeoutError):
                cause = self._shown(str(error.__cause__ or error))
                raise _Transient(ModelFault.OUTAGE, f"cannot be reached: {cause}") from None
            deadline = -math.inf
        if time.monotonic() > deadline:
            raise _Transient(ModelFault.TIMEOUT, f"did not answer in {timeout:.3g} s")
        if len(body) > _REPLY_BYTES:
            raise ModelError(ModelFault.UNREADABLE, f"sent more than {_REPLY_BYTES:,} bytes")
        return body

    def _explain(self, status: int, body: object) -> ModelError:
        name, code = self._settings.variable, body.get("code") if isinstance(body, dict) else None
        said = body.get("message") if isinstance(body, dict) else body
        if status == 403 and re.search("(?i)moderat|flagged", str(said)):
            return ModelError(ModelFault.REFUSAL, "refused the text (HTTP 403)")
        if status in (401, 403):
            # Endpoints quote parts of a wrong key, so their words are left out. A firewall may forbid just one text.
            denied = f"denied access (HTTP {status}): check {name('KEY')}"
            return ModelError(ModelFault.REJECTED, denied, general=status == 401)
        if status == 404 or status < 400:
            problem = f"answered HTTP {status}: check {name('URL')} and {name('MODEL')}"
            return ModelError(ModelFault.REJECTED, problem, general=True)
        detail = f"(HTTP {status}: {self._shown(said)})" if said and isinstance(said, str) else f"(HTTP {status})"
        if status == 402 or code == "insufficient_quota":
            return ModelError(ModelFault.REJECTED, f"wants payment {detail}", general=True)
        if status == 429:
            return _Transient(ModelFault.RATE_LIMITED, f"is rate limited {detail}")
        if status == 408 or status >= 500:
            return _Transient(ModelFault.OUTAGE, f"is unavailable {detail}")
        fault = ModelFault.REFUSAL if code == "content_filter" else ModelFault.REJECTED
        return ModelError(fault, f"rejected the request {detail}")

    def _shown(self, text: str) -> str:
        """The endpoint's words, fit for a terminal or a log."""
        if self._settings.key:
            text = text.replace(self._settings.key, "[key]")
        return "".join(character if character.isprintable() else " " for character in text[:200]).strip()


def retry_after(headers: Mapping[str, str], now: datetime) -> float | None:
    """The seconds that `Retry-After` asks for. A date is set against the server's clock, where it gives one."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        if (until := _http_date(value)) is None:
            return None
        seconds = (until - (_http_date(headers.get("date", "")) or now)).total_seconds()
    return max(seconds, 0) if math.isfinite(seconds) else None


def _http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
