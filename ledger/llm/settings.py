"""The settings of one role, from `LEDGER_PROPOSER_*` or `LEDGER_JUDGE_*`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Self
from urllib.parse import urlsplit

from ledger import limits
from ledger.errors import BadInput
from ledger.llm.calls import ModelRole

_NAMES = ("URL", "MODEL", "KEY", "TIMEOUT", "RETRIES", "MAX_TOKENS", "PRICE_IN", "PRICE_OUT", "CAP_COST", "CAP_TOKENS")
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True)
class Settings:
    """Prices are for a million tokens, and caps for any 24 hours. `max_tokens` overrides what each call asks for."""

    role: ModelRole
    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 120
    retries: int = 3
    max_tokens: int | None = None
    price_in: Decimal | None = None
    price_out: Decimal | None = None
    cap_cost: Decimal | None = None
    cap_tokens: int | None = None

    def __post_init__(self) -> None:
        # No message repeats a value: a key may have been pasted into the wrong variable.
        name = self.variable
        if not _is_base_url(self.url):
            raise BadInput(
                f"{name('URL')} must be an http or https base URL, such as http://localhost:8080/v1, "
                f"with no login or query. A key goes in {name('KEY')}."
            )
        if not self.model.isprintable() or not 0 < len(self.model.encode()) <= limits.NAME_BYTES:
            raise BadInput(f"{name('MODEL')} must be a printable name of at most {limits.NAME_BYTES} bytes.")
        if self.key is not None and not _VISIBLE_ASCII.fullmatch(self.key):
            raise BadInput(f"{name('KEY')} must be printable ASCII, with no spaces.")
        if (self.price_in is None) != (self.price_out is None):
            raise BadInput(f"Set both {name('PRICE_IN')} and {name('PRICE_OUT')}, or neither.")
        if self.cap_cost is not None and not (self.price_in or self.price_out):
            raise BadInput(
                f"{name('CAP_COST')} cannot be enforced without prices. "
                f"Set {name('PRICE_IN')} and {name('PRICE_OUT')}, or use {name('CAP_TOKENS')}."
            )

    @classmethod
    def from_env(cls, role: ModelRole, environ: Mapping[str, str] = os.environ) -> Self | None:
        """None if no variable of the role is set. One role never borrows the other's settings."""
        given = _Variables(role, environ)
        if not given.values:
            return None
        timeout, retries = given.number("TIMEOUT", "0.001", "3600"), given.whole("RETRIES", 0, 10)
        return cls(
            role=role,
            url=given.required("URL"),
            model=given.required("MODEL"),
            key=given.values.get("KEY"),
            timeout=120 if timeout is None else float(timeout),
            retries=3 if retries is None else retries,
            max_tokens=given.whole("MAX_TOKENS", 1, 10**6),
            price_in=given.number("PRICE_IN", "0", "1000000"),
            price_out=given.number("PRICE_OUT", "0", "1000000"),
            cap_cost=given.number("CAP_COST", "0", "1000000000"),
            cap_tokens=given.whole("CAP_TOKENS", 0, 10**12),
        )

    @property
    def provider(self) -> str:
        return urlsplit(self.url).hostname or ""

    def variable(self, name: str) -> str:
        return _prefix(self.role) + name

    def cost(self, prompt_tokens: int, completion_tokens: int) -> Decimal | None:
        if self.price_in is None or self.price_out is None:
            return None
        return (prompt_tokens * self.price_in + completion_tokens * self.price_out) / 1_000_000


class _Variables:
    """The variables of a role that are set and not blank."""

    def __init__(self, role: ModelRole, environ: Mapping[str, str]) -> None:
        self.prefix = _prefix(role)
        self.values = {
            name.removeprefix(self.prefix): value.strip()
            for name, value in environ.items()
            if name.startswith(self.prefix) and value.strip()
        }
        # A misspelt cap would otherwise be no cap.
        if unknown := sorted(self.values.keys() - _NAMES):
            raise BadInput(f"{self.prefix}{unknown[0]} is not a setting. After {self.prefix} come {', '.join(_NAMES)}.")

    def required(self, name: str) -> str:
        if name not in self.values:
            raise BadInput(f"{self.prefix}{name} is not set, though {self.prefix}{min(self.values)} is.")
        return self.values[name]

    def number(self, name: str, least: str, most: str) -> Decimal | None:
        if name not in self.values:
            return None
        try:
            if Decimal(least) <= (number := Decimal(self.values[name])) <= Decimal(most):
                return number
        except InvalidOperation:
            pass
        raise BadInput(f"{self.prefix}{name} must be a number from {least} to {most}.")

    def whole(self, name: str, least: int, most: int) -> int | None:
        number = self.number(name, str(least), str(most))
        if number is not None and number != int(number):
            raise BadInput(f"{self.prefix}{name} must be a whole number.")
        return None if number is None else int(number)


def _prefix(role: ModelRole) -> str:
    return f"LEDGER_{role.upper()}_"


def _is_base_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        addressed = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    plain = bool(_VISIBLE_ASCII.fullmatch(url)) and "@" not in parts.netloc and not re.search("[?#]", url)
    return addressed and plain and parts.scheme in ("http", "https")
