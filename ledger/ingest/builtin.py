"""The packs that ship with the ledger, and how a pack extends one."""

import tomllib
from pathlib import Path
from typing import Any

from ledger.ingest.problems import choices, quoted
from ledger.ingest.schema import Misdeclared

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "packs").glob("*.toml"))}


def extended(document: dict[str, Any]) -> dict[str, Any]:
    """Return a pack's TOML together with that of the built-in pack it extends, if any."""
    if "extends" not in document:
        return document
    name = str(document["extends"])
    if name not in BUILT_IN:
        raise Misdeclared(("extends",), f"{quoted(name)} is not a built-in pack; {choices(name, BUILT_IN)}")
    merged = tomllib.loads(BUILT_IN[name].read_text(encoding="utf-8"))
    for key, own in document.items():
        match merged.get(key), own:
            case dict(inherited), dict():
                merged[key] = inherited | own
            case list(inherited), list():
                # The pack's own come first, so that extract[1] in a message is the first in its file.
                merged[key] = own + inherited
            case _:
                merged[key] = own
    return merged
