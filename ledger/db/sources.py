"""The SQL files that define every function, view and grant."""

import hashlib
from functools import cache
from pathlib import Path

from ledger import limits

# Each file may use what those before it define.
SQL_FILES = (
    "core/sql/access",
    "core/sql/text",
    "core/sql/formula",
    "core/sql/printing",
    "core/sql/nodes",
    "core/sql/lookups",
    "core/sql/marks",
    "core/sql/lineage",
    "core/sql/support",
    "core/sql/status",
    "core/sql/propagation",
    "core/sql/series",
    "core/sql/windows",
    "core/sql/conflicts",
    "core/sql/repeats",
    "core/sql/memories",
    "core/sql/chain",
    "core/sql/locks",
    "core/sql/writes",
    "core/sql/quotas",
    "core/sql/ledgers",
    "core/sql/validation",
    "core/sql/drafts",
    "core/sql/write_rules",
    "core/sql/store",
    "core/sql/outcomes",
    "core/sql/submit",
    "core/sql/verdicts",
    "core/sql/settings",
    "core/sql/entries",
    "core/sql/packs",
    "core/sql/captures",
    "core/sql/retraction",
    "core/sql/beliefs",
    "search/terms",
    "search/index",
    "search/search",
    "search/passages",
    "search/meaning/vectors",
    "core/sql/erasure",
    "audit/uses",
    "memory/memory",
    "rules/premises",
    "jobs/jobs",
    "jobs/agenda",
    "llm/setbacks",
    "audit/check",
    "access/principals",
    "access/services",
    "core/sql/paging",
    "audit/views/views",
    "logic/calls",
    "prose/grades",
    "prose/questions",
    "llm/calls",
    "audit/views/comments",
    "audit/blind/seals",
    "audit/blind/samples",
    "audit/blind/labels",
    "audit/views/dashboard",
    "audit/views/lists",
    "audit/views/details",
    "audit/views/memories",
    "audit/certificates/certificate",
    "core/sql/load",
    "core/sql/load_rules",
    "audit/dump/dump",
    "core/sql/upgrade",
    "core/sql/grants",
)


LIMITS = {name: value for name, value in vars(limits).items() if name.isupper()}


def read(name: str) -> str:
    return (Path(__file__).parents[1] / f"{name}.sql").read_text(encoding="utf-8")


@cache
def digest() -> str:
    """A database keeps this beside its revision, so that functions of another release are noticed."""
    return hashlib.sha256("".join([repr(LIMITS), *map(read, (*SQL_FILES, "db/citus"))]).encode()).hexdigest()
