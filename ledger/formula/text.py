"""Text as PostgreSQL can hold it."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Return `text` with NUL and lone surrogates written as visible escapes, such as `\\u0000`."""
    if text.isascii() and "\x00" not in text:
        return str(text)
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
