"""The tables as they are today. `migrations/` builds them, and a test holds the two together.

Every key ends with the ledger id rather than beginning with it. A new ledger has no statistics, so the planner takes
"all rows of this ledger" for one row, and would scan them all through any index that let it. The exceptions are read a
ledger at a time: partial indexes, and tables that have no other index.

The tables that grow with every node have no foreign keys, each of which would cost as much as the row's insertion. Only
the core writes them, under the ledger's head, and `ledger check` follows every reference.

Words are the columns that erasure empties. They are hashed with the row's `salt`; erasure destroys the salt and keeps
the hash as `erased_seal`, so the chain stays whole.
"""

from ledger.db.tables import audits, derived, logs, record, settings, work  # noqa: F401 - Each adds its tables.
from ledger.db.tables.parts import SCHEMA, metadata

__all__ = ["SCHEMA", "metadata"]
