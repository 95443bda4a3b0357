"""What other systems call the columns and labels of a table of beliefs."""

import re
from collections.abc import Mapping

from ledger.core.vocabulary import Label
from ledger.errors import BadInput
from ledger.ingest.entry import fold
from ledger.ingest.problems import quoted

SKIP = "skip"

# The first that a row has is taken.
_COLUMNS = {
    "claim": "claim belief statement proposition assertion fact text content memory",
    "formula": "formula",
    "id": "id belief_id uuid memory_id",
    "label": "label epistemic_label epistemic_status epistemic_type",
    "confidence": "confidence probability certainty",
    "timestamp": "timestamp created_at created",
    "valid_until": "valid_until expires_at expires",
}
# Words such as `false` and `retracted` are left out on purpose: whether those rows come in is the user's to say.
_LABELS = {
    Label.OBSERVED: "observed observation fact measured verified confirmed",
    Label.STATED: "stated told reported asserted documented testimony user_stated",
    Label.INFERRED: "inferred inference derived deduced concluded",
    Label.SPECULATIVE: "speculative speculation guess hypothesis hypothesized assumed assumption unverified uncertain",
}


def key(name: str) -> str:
    """A name as it is compared, so that `Created At`, `created_at` and `createdAt` are one."""
    return re.sub(r"[\s_-]+", "", fold(name))


def column_names(chosen: Mapping[str, str]) -> Mapping[str, tuple[str, ...]]:
    """The names to look for, by field. A column that is chosen for one field is no other's by its name."""
    for field in chosen:
        if field not in _COLUMNS:
            raise BadInput(f"columns: {quoted(field)} is not a field; there are: {', '.join(_COLUMNS)}")
    taken = set(map(key, chosen.values()))
    usual = {field: tuple(n for n in names.split() if key(n) not in taken) for field, names in _COLUMNS.items()}
    return usual | {field: (fold(name),) if name.strip() else () for field, name in chosen.items()}


def label_meanings(chosen: Mapping[str, str]) -> Mapping[str, str]:
    """One of the ledger's labels, or SKIP, by the `key` of another system's."""
    meanings = [*Label, SKIP]
    for theirs, ours in chosen.items():
        if ours not in meanings:
            raise BadInput(f"labels: {quoted(theirs)} cannot mean {quoted(ours)}; there are: {', '.join(meanings)}")
    usual = {key(name): label.value for label, names in _LABELS.items() for name in names.split()}
    return usual | {key(theirs): str(ours) for theirs, ours in chosen.items()}
