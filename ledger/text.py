"""Users' text, made safe to store and to show."""

import re

# Controls, line separators, the marks that reorder text, and what no encoding or no XML can hold.
_INVISIBLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str, keep: str = "") -> str:
    """Spell out each character that would act and not show, other than those to `keep`."""
    return _INVISIBLE.sub(
        lambda found: found[0] if found[0] in keep else found[0].encode("unicode_escape").decode(), text
    )


_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Return `text` with NUL and lone surrogates written as visible escapes, such as `\\u0000`."""
    if text.isascii() and "\x00" not in text:
        return str(text)
    return _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
