"""How evidence enters a prompt."""

import json


def quote(data: object) -> str:
    """One line of JSON that holds no fence, tag, chat-template token or invisible character.

    Only strings can hold those, so escaping them leaves the value as it was. Letters of every script stay readable.
    """
    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() and "<" not in text and "`" not in text else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if character in "<`":
        return f"\\u{ord(character):04x}"
    return character if character.isprintable() else json.dumps(character)[1:-1]
