"""What a host says was said, and storing it."""

import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, PlainValidator

from ledger import limits
from ledger.core.formula.values import write_time
from ledger.core.record import Instant, Name, Text, _Strict
from ledger.db.connection import to_json
from ledger.db.session import Session
from ledger.errors import BadInput
from ledger.memory import passages
from ledger.memory.results import Observed
from ledger.redaction import redacted
from ledger.text import storable

_NAME_BYTES = 200
_MIXED_SCRIPTS = re.compile("[A-Za-z][\u0370-\u052f]|[\u0370-\u052f][A-Za-z]")


class Speaker(StrEnum):
    """A capture's role."""

    USER = "user"
    DOCUMENT = "document"
    PERSON = "person"
    TOOL = "tool"
    ASSISTANT = "assistant"


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text")
    if (size := len(value.encode(errors="replace"))) > limits.CAPTURE_BYTES:
        raise ValueError(f"{size:,} bytes is past the limit of {limits.CAPTURE_BYTES:,} (16 MiB)")
    return value


def checked_name(name: str) -> str:
    """A source is shown as ROLE:NAME between quotation marks, so a name may hold nothing that looks like their ends."""
    plain = unicodedata.normalize("NFKC", name)
    if not name.isprintable() or any(mark in plain for mark in ':∶꞉ː։׃[]"“”') or name != " ".join(name.split()):
        raise ValueError(
            "it could pass for another source. Leave out colons, brackets, quotation marks, hidden characters and "
            "spare spaces. A URL or a path belongs in ref"
        )
    if _MIXED_SCRIPTS.search(plain):
        raise ValueError("it could pass for another source, as one word has both Latin and Greek or Cyrillic letters")
    if (size := len(name.encode())) > _NAME_BYTES:
        raise ValueError(f"{size:,} bytes is past the limit of {_NAME_BYTES}")
    return unicodedata.normalize("NFC", name)


class Capture(_Strict):
    """A text, who said it and when. With a `ref` it is a version of whatever that names."""

    text: Annotated[str, PlainValidator(_text, json_schema_input_type=str)]
    role: Speaker
    name: Annotated[Name, AfterValidator(checked_name)] | None = None
    ref: Text | None = None
    at: Instant | None = None
    thread: Name | None = None

    @property
    def source(self) -> str:
        return f"{'agent' if self.role is Speaker.ASSISTANT else self.role}:{self.name or self.role}"


def observe(session: Session, captures: Sequence[Capture], redact: bool) -> list[Observed]:
    """All are stored, or none."""
    if len(captures) == 1:
        return [_store(session, captures[0], redact)]
    with session.transaction("host"):
        return [_store(session, capture, redact) for capture in captures]


def _store(session: Session, capture: Capture, redact: bool) -> Observed:
    text = unicodedata.normalize("NFC", storable(capture.text)).removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text, ref = (redacted(text), capture.ref and redacted(capture.ref)) if redact else (text, capture.ref)
    placed = passages.by_paragraph(text, partial(_earlier, session, capture.source, ref)) if ref else []
    cut = [passage for passage, _ in placed] if ref else passages.packed(text)
    if len(cut) > limits.CAPTURE_PASSAGES:
        raise BadInput(f"text: {len(cut):,} paragraphs is past the limit of {limits.CAPTURE_PASSAGES:,}")
    fields = {
        "role": capture.role,
        "name": capture.name or capture.role,
        "ref": ref,
        "at": capture.at and write_time(capture.at),
        "thread": capture.thread,
        "passages": cut,
        "sections": [section for _, section in placed] or None,
    }
    sent = to_json({name: value for name, value in fields.items() if value is not None})
    ((node_ids, erased),) = session.call("host", "ledger_client.observe", sent)
    return Observed(tuple(node_ids), erased)


def _earlier(session: Session, source: str, ref: str) -> list[str]:
    return [passage for (passage,) in session.call("host", "ledger_client.earlier_passages", source, ref)]
