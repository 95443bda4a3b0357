"""A certificate's bytes: JSON in ASCII, a node a line, so that it is safe to print and easy to search."""

import hashlib
import json
import re
from collections import Counter
from typing import Any

from pydantic import ValidationError

from ledger.audit.certificates.format import FORMAT, VERSION, Certificate
from ledger.errors import BadInput


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_digest(text: str) -> str:
    if found := re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", text.strip().lower()):
        return found[1]
    raise BadInput("digest: expected the 64 hexadecimal digits that `ledger export` printed")


def write(certificate: Certificate) -> bytes:
    fields = certificate.model_dump(mode="json", exclude_none=True)
    members = (f"{json.dumps(name)}: {_laid_out(value)}" for name, value in fields.items())
    return ("{" + ",\n ".join(members) + "}\n").encode()


def _laid_out(value: object) -> str:
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "]"
    return json.dumps(value)


def read(content: bytes) -> Certificate:
    try:
        text = content.decode("utf-8-sig")
        fields = json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise BadInput(f"line {error.lineno}: this is not a certificate: malformed JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise BadInput("this is not a certificate: it is not UTF-8 text") from None
    except RecursionError:
        raise BadInput("this is not a certificate: the JSON is nested too deeply") from None
    except ValueError as error:
        raise BadInput(str(error).partition(";")[0]) from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise BadInput("this is not a certificate. `ledger export ID --out FILE` writes one.")
    if type(fields.get("version")) is not int or not 1 <= fields["version"] <= VERSION:
        raise BadInput(f"version: this release reads versions 1 to {VERSION}. A later version needs a later release.")
    try:
        return Certificate.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        parts = (part for part in first["loc"] if part not in ("input", "step"))
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
        raise BadInput(f"{path.lstrip('.') or 'the file'}: {first['msg']}") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a field given twice, a person might read one value and the checker the other."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name}: this field is given twice")
    return fields
