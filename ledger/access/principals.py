"""Who may use a ledger without a PostgreSQL login of their own."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum


class AccessRole(StrEnum):
    """What a token may do. Only a reviewer gives verdicts, and it cannot write."""

    READER = "reader"
    WRITER = "writer"
    HOST = "host"
    AUDITOR = "auditor"
    REVIEWER = "reviewer"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Principal:
    """A token or an agent. `name` is what the chain records, and a source of its own comes first in `sources`.

    This only describes it. PostgreSQL looks its rights up again at every call. A service is for the ledgers whose
    names have a `prefix`, and has no `uid` until it has been enlisted in the one that it asks for.
    """

    name: str
    ledger: str
    role: AccessRole
    sources: tuple[str, ...]
    uid: str | None = None
    prefix: str | None = None

    @property
    def own_source(self) -> str | None:
        """The `model` source that bears its name, if it holds one."""
        return self.name if self.name in self.sources else None


@dataclass(frozen=True, slots=True)
class Token:
    """A new token. Only its hash is stored, so `token` cannot be shown again."""

    token: str = field(repr=False)
    name: str
    ledger: str
    role: AccessRole
    sources: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class KnownToken:
    name: str
    role: AccessRole
    sources: tuple[str, ...]
    created_at: datetime
    created_by: str
    revoked_at: datetime | None
    ledgers: str | None = None


@dataclass(frozen=True, slots=True)
class NewLogin:
    """A new PostgreSQL login. With `every_ledger`, its role is not confined to `ledger`."""

    login: str
    password: str = field(repr=False)
    ledger: str
    role: AccessRole
    sources: tuple[str, ...]
    every_ledger: bool


@dataclass(frozen=True, slots=True)
class ListedLedger:
    ledger: str
    nodes: int
    written_at: datetime | None
