"""Users' text, made safe to store and to show."""

import json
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


def quote(data: object) -> str:
    """For a prompt: one line of JSON that holds no fence, tag, chat-template token or invisible character.

    Only strings can hold those, so escaping them leaves the value as it was. Letters of every script stay readable.
    """
    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() and "<" not in text and "`" not in text else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if character in "<`":
        return f"\\u{ord(character):04x}"
    return character if character.isprintable() else json.dumps(character)[1:-1]
