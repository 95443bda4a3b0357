"""A pack: how to read one kind of file, and what follows from it."""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ledger import limits
from ledger.core.formula import atom_of, parse, parse_pattern, show
from ledger.core.formula.syntax import Atom, Formula, Not, Number, Term, Text, Time, Value, Variable
from ledger.errors import BadInput
from ledger.ingest.builtin import BUILT_IN, extended
from ledger.ingest.clock import Clock, make_clock, read_zone
from ledger.ingest.encodings import codec, decode_text, parse_toml, unfenced
from ledger.ingest.entry import fold, nfc
from ledger.ingest.extract import PLACEHOLDER, Extract, Extractor
from ledger.ingest.formats import ISO, TimeFormats
from ledger.ingest.log import EVERY_LINE
from ledger.ingest.past import EDITION, Edition, Past
from ledger.ingest.patterns import Pattern
from ledger.ingest.problems import choices, quoted
from ledger.ingest.readings import Declarations, Predicate
from ledger.ingest.redact import Redactor, names_field
from ledger.ingest.schema import ExtractTable, Format, InputTable, Misdeclared, PackFile, PredicateTable, at, validate
from ledger.ingest.table import Layout
from ledger.redaction import SECRETS
from ledger.text import storable

_TYPES = {"text": Text, "number": Number, "time": Time}


@dataclass(frozen=True, slots=True)
class Pack:
    """`declarations` is what a ledger registers. The rest is for `read`; `format` is None if each file decides."""

    declarations: Declarations
    format: Format | None
    entry: Pattern | None
    layout: Layout
    extractor: Extractor
    redactor: Redactor
    encoding: str | None
    past: Past

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: object) -> Self:
        """Read and check the pack at `path`, or the built-in one if `path` is a str that names one.

        `settings` that are not None take the place of its `input`'s.
        Any fault is a BadInput that names its line and its field.
        """
        built_in = path if isinstance(path, str) and path in BUILT_IN else None
        toml, document = _read_toml(BUILT_IN[built_in] if built_in else Path(path))
        given = {key: value for key, value in settings.items() if value is not None}
        try:
            document = {"name": Path(path).stem.strip() or "pack"} | extended(document)
            if given and isinstance(document.setdefault("input", {}), dict):
                document["input"] |= given
            return cls._build(validate(document), Path(path).absolute().parent)
        except Misdeclared as fault:
            if fault.location[0] == "input" and fault.location[-1] in given:
                raise BadInput(f"{fault.location[-1]}: {fault}") from None
            raise BadInput(f"{Path(path)}, line {fault.line(toml)}, field {fault.field}: {fault}") from None

    @classmethod
    def _build(cls, file: PackFile, folder: Path) -> Self:
        with at("source", "name"):
            # The rules come from a second source, whose name must fit too.
            source = _name(file.source.name, limits.NAME_BYTES - len("pack:"))
        predicates = {nfc(name): _predicate(name, table) for name, table in file.predicates.items()}
        rules = tuple(_rule(name, text) for name, text in file.rules.items())
        extracts = tuple(_extract(index, table, predicates) for index, table in enumerate(file.extract))
        extractor = Extractor(
            extracts, tuple(map(fold, file.input.timestamp)), _clock(file.input), decimal=file.input.decimal
        )
        aliases = tuple((fold(name), tuple(map(fold, others))) for name, others in file.input.aliases.items())
        extractor = replace(
            extractor, aliases=aliases, formats=_formats(file.input, extractor.clock), year=file.input.year
        )
        file_format = _format(file.input)
        with at("input", "entry"):
            entry = None if file.input.entry is None else Pattern.compile("input.entry", file.input.entry)
        if file_format == "log":
            _check_log_fields(entry or EVERY_LINE, extractor)
        redactor = _redactor(file, entry or EVERY_LINE, file_format)
        with at("input", "encoding"):
            encoding = None if file.input.encoding is None else codec(file.input.encoding)
        if file.input.header_row is not None and file_format not in (None, "csv"):
            raise Misdeclared(("input", "header_row"), f"only CSV has a header, and the format is {file_format}")
        name = storable(file.name or "")[:100]
        redact = [
            *SECRETS * file.redact_secrets,
            *(table.match or list(map(fold, table.field)) for table in file.redact),
        ]
        edition = {key: getattr(file.input, key) for key in EDITION} | {"redact": redact, "encoding": encoding}
        declared = Declarations(
            source,
            file.source.kind,
            tuple(predicates.values()),
            rules,
            file.marks,
            name,
            edition,
            hashlib.sha256(bytes(folder)).hexdigest()[:16],
        )
        layout = Layout(*(getattr(file.input, key) for key in Layout._fields))
        past = Past(Edition(redactor, extractor.clock, extractor.decimal, encoding))
        return cls(declared, file_format, entry, layout, extractor, redactor, encoding, past)


def _read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.RECORD_BYTES + 1)
    except OSError as error:
        hint = "" if path.suffix else f". The built-in packs are {', '.join(BUILT_IN)}"
        raise BadInput(f"{path}: the pack cannot be read: {error.strerror}{hint}") from None
    if len(data) > limits.RECORD_BYTES:
        raise BadInput(f"{path}: the pack passes the limit of {limits.RECORD_BYTES} bytes")
    toml = unfenced(decode_text(io.BytesIO(data), str(path)))
    return toml, parse_toml(toml, str(path))


def _name(name: str, most_bytes: int = limits.NAME_BYTES) -> str:
    if not name or name != name.strip() or not name.isprintable():
        raise ValueError(f"{quoted(name)} is not a name: it must be printable, with no outer spaces")
    if len(nfc(name).encode()) > most_bytes:
        raise ValueError(f"the name passes the limit of {most_bytes} bytes")
    return nfc(name)


def _format(table: InputTable) -> Format | None:
    file_format = table.format or (None if table.entry is None else "log")
    if table.entry is not None and file_format != "log":
        raise Misdeclared(("input", "entry"), f"only a log has an entry pattern, and the format is {file_format}")
    if table.delimiter is not None:
        if file_format not in (None, "csv"):
            raise Misdeclared(("input", "delimiter"), f"only CSV has a delimiter, and the format is {file_format}")
        if len(table.delimiter) != 1 or table.delimiter in '" \r\n\x00':
            raise Misdeclared(("input", "delimiter"), "must be one character, and not a quote, a space or a line end")
    return file_format


def _clock(table: InputTable) -> Clock:
    with at("input", "timezone"):
        zone = None if table.timezone is None else read_zone(table.timezone)
    with at("input", "time_format"):
        return make_clock(
            None if isinstance(table.time_format, list) or table.time_format == ISO else table.time_format,
            zone,
            table.year,
            table.day_first,
        )


def _formats(table: InputTable, clock: Clock) -> TimeFormats | None:
    with at("input", "time_format"):
        return TimeFormats.of(table.time_format, clock, table.year) if isinstance(table.time_format, list) else None


def _redactor(file: PackFile, entry: Pattern, file_format: Format | None) -> Redactor:
    patterns = [Pattern.compile("redact_secrets", pattern) for pattern in SECRETS if file.redact_secrets]
    fields = []
    groups = [name for name, _ in entry.groups]
    for index, table in enumerate(file.redact):
        if (table.match is None) != bool(table.field):
            raise Misdeclared(("redact", index), "give either match or field")
        if table.match is not None:
            with at("redact", index, "match"):
                patterns.append(Pattern.compile(f"redact[{index + 1}].match", table.match))
        for field in map(fold, table.field):
            if file_format == "log" and not any(names_field(field, name) for name in groups):
                raise Misdeclared(("redact", index, "field"), f"no group is named {field}; {choices(field, groups)}")
            fields.append(field)
    return Redactor(tuple(patterns), tuple(fields), entry)


def _predicate(name: str, table: PredicateTable) -> Predicate:
    with at("predicates", name):
        if not _is_predicate_name(_name(name)):
            raise ValueError(f"{quoted(name)} cannot be written as a predicate in a formula")
    for arg in table.args:
        with at("predicates", name, "args", arg):
            if not re.fullmatch(r"\w+", _name(arg)):
                raise ValueError("an argument's name is letters, digits and _")
    with at("predicates", name, "says"):
        _check_says(table.says or "", table.args)
    with at("predicates", name, "latest_by"):
        _check_latest_by(table.latest_by or [], table.args)
    latest_by = None if table.latest_by is None else tuple(table.latest_by)
    return Predicate(nfc(name), tuple(table.args.items()), table.says and nfc(table.says), latest_by)


def _is_predicate_name(name: str) -> bool:
    try:
        return parse(f"{name}(a)") == Atom(name, (Text("a"),))
    except BadInput:
        return False


def _check_says(says: str, args: Mapping[str, str]) -> None:
    for name in PLACEHOLDER.findall(nfc(says)):
        if name not in args:
            raise ValueError(f"{{{name}}} is not an argument; {choices(name, args)}")
    if set(PLACEHOLDER.sub("", says)) & set("{}"):
        raise ValueError("a brace is not part of a placeholder such as {name}")
    if "\x00" in says:
        raise ValueError("must not hold NUL")
    if len(says.encode()) > limits.CLAIM_BYTES:
        raise ValueError(f"passes the limit of {limits.CLAIM_BYTES} bytes for a claim")


def _check_latest_by(keys: list[str], args: Mapping[str, str]) -> None:
    for key in keys:
        if key not in args:
            raise ValueError(f"{quoted(key)} is not an argument; {choices(key, args)}")
        if keys.count(key) > 1:
            raise ValueError(f"{quoted(key)} appears twice")


def _rule(name: str, text: str) -> tuple[str, Formula]:
    with at("rules", name):
        return _name(name), parse(text)


def _extract(index: int, table: ExtractTable, predicates: Mapping[str, Predicate]) -> Extract:
    name = f"extract[{index + 1}]"
    with at("extract", index, "match"):
        match = None if table.match is None else Pattern.compile(f"{name}.match", table.match)
    where = []
    for field, text in table.where.items():
        with at("extract", index, "where", field):
            where.append((fold(field), Pattern.compile(f"{name}.where.{field}", text)))
    groups = () if match is None else match.groups
    with at("extract", index, "formula"):
        formula = parse_pattern(table.formula)
        atom = atom_of(formula)
        if atom.predicate not in predicates:
            raise ValueError(f"the predicate {atom.predicate} is not declared; {choices(atom.predicate, predicates)}")
        predicate = predicates[atom.predicate]
        if len(atom.args) != len(predicate.args):
            raise ValueError(f"{predicate.name} is declared with {len(predicate.args)} arguments, not {len(atom.args)}")
        args = tuple(_argument(term, *declared) for term, declared in zip(atom.args, predicate.args, strict=True))
    return Extract(name, fold(table.field), match, groups, predicate, args, isinstance(formula, Not), tuple(where))


def _argument(term: Term, name: str, kind: str) -> Value | Variable:
    if isinstance(term, Variable) or (isinstance(term, Value) and isinstance(term, _TYPES[kind])):
        return term
    raise ValueError(f"the argument {name} must be a variable or a {kind}, not {show(term)}")


def _check_log_fields(entry: Pattern, extractor: Extractor) -> None:
    names = [name for name, _ in entry.groups]
    for need in extractor.needs():
        if not need.met_by(names):
            groups = [name for name, _ in extractor.extracts[need.extract].groups]
            hint = choices(need.field, names + groups)
            reason = f"no group is named {need.field}, which {need.purpose} needs; {hint}"
            raise Misdeclared(("extract", need.extract, need.key), reason)
