"""HTTP to one endpoint: its key, the deadline and the retries. The only module that imports `openai`."""

import json
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from operator import itemgetter
from typing import Any

import openai
from pydantic import ValidationError

from ledger.llm.calls import ModelFault
from ledger.llm.completion import Completion
from ledger.llm.errors import ModelError
from ledger.llm.settings import Settings

LONGEST_WAIT = 60
_REPLY_BYTES = 8 * 1024 * 1024
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
# The package reads this one back from its own request.
_RAW_RESPONSE = "x-stainless-raw-response"


class _Transient(ModelError):
    """A fault that the same request may not meet again."""


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._unsupported: set[str] = set()
        self._not_before = 0.0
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

    def complete(self, system: str, user: str, *, temperature: float, max_tokens: int, logprobs: bool) -> Completion:
        retries = 0
        while True:
            wait = self._not_before - time.monotonic()
            if wait > LONGEST_WAIT:
                raise ModelError(ModelFault.RATE_LIMITED, f"asked for no more calls in the next {wait:.0f} s")
            time.sleep(max(wait, 0))
            options = self._options(temperature, max_tokens, logprobs)
            try:
                return self._send(system, user, options)
            except openai.APIStatusError as error:
                if self._learn_unsupported(error, options):
                    continue
                failure, delay = self._explain(error), retry_after(error.response.headers, datetime.now(UTC))
            except _Transient as error:
                failure, delay = error, None
            if not isinstance(failure, _Transient):
                raise failure
            if delay is not None:
                self._not_before = time.monotonic() + delay
            if retries == self._settings.retries:
                raise failure
            if delay is None:
                time.sleep(min(0.5 * 2**retries, 8) * random.uniform(0.75, 1))
            retries += 1

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """It is not tried again, as someone is waiting."""
        try:
            create = self._client.embeddings.with_streaming_response.create
            body = self._body(partial(create, input=list(texts), encoding_format="float"))
            return [item["embedding"] for item in sorted(json.loads(body)["data"], key=itemgetter("index"))]
        except openai.APIStatusError as error:
            raise self._explain(error) from None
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
        named = {option for option, sign in signs.items() if option in options and sign in error.message}
        self._unsupported |= named
        return bool(named)

    def _send(self, system: str, user: str, options: Mapping[str, Any]) -> Completion:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        create = self._client.chat.completions.with_streaming_response.create
        try:
            return Completion.model_validate_json(self._body(partial(create, messages=messages, **options)))
        except ValidationError:
            raise ModelError(ModelFault.UNREADABLE, "sent something that is not a chat completion") from None

    def _body(self, create: Callable[..., Any]) -> bytearray:
        timeout = self._settings.timeout
        deadline = time.monotonic() + timeout
        body = bytearray()
        try:
            with create(model=self._settings.model) as response:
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
            raise _Transient(ModelFault.TIMEOUT, f"did not answer in {timeout:g} s")
        if len(body) > _REPLY_BYTES:
            raise ModelError(ModelFault.UNREADABLE, f"sent more than {_REPLY_BYTES:,} bytes")
        return body

    def _explain(self, error: openai.APIStatusError) -> ModelError:
        status, name = error.status_code, self._settings.variable
        if status in (401, 403):
            # Endpoints quote parts of a wrong key, so their words are left out.
            return ModelError(ModelFault.REJECTED, f"denied access (HTTP {status}): check {name('KEY')}")
        if status == 404 or status < 400:
            return ModelError(ModelFault.REJECTED, f"answered HTTP {status}: check {name('URL')} and {name('MODEL')}")
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        detail = f"(HTTP {status}: {self._shown(said)})" if said and isinstance(said, str) else f"(HTTP {status})"
        if status == 429:
            return _Transient(ModelFault.RATE_LIMITED, f"is rate limited {detail}")
        if status == 408 or status >= 500:
            return _Transient(ModelFault.OUTAGE, f"is unavailable {detail}")
        fault = ModelFault.REFUSAL if error.code == "content_filter" else ModelFault.REJECTED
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
