"""Reads a ledger's rows as lines of JSON, and puts such lines into an empty one. Call all of it in one transaction."""

from collections.abc import Generator, Sequence

from ledger.audit.dump.results import LineType
from ledger.audit.results import Fault, Problem
from ledger.audit.snapshot import subject
from ledger.db.session import Session

_PAGE = 100


def line_types(session: Session) -> list[LineType]:
    """In the order of the file."""
    rows = session.call("admin", "ledger_client.dump_types")
    return [LineType(name, numbered, tuple(fields)) for name, numbered, fields in rows]


def lines(session: Session, line_type: LineType) -> Generator[str, None, None]:
    with session.transaction("admin") as connection, connection.cursor(name="dump") as cursor:
        cursor.itersize = _PAGE
        for (line,) in cursor.execute("SELECT * FROM ledger_client.dump_lines(%s, %s)", [session.name, line_type.name]):
            yield line


def begin_load(session: Session) -> None:
    """Refuses a ledger that is not empty, and keeps other writers out of one that is."""
    session.call("admin", "ledger_client.begin_load")


def store(session: Session, line_type: LineType, batch: Sequence[str]) -> tuple[int, str] | None:
    """Returns the index of the first line that cannot be stored, and why."""
    with session.transaction("admin") as connection:
        query = "SELECT * FROM ledger_client.load_lines(%s, %s, %b)"
        ((place, problem),) = connection.execute(query, [session.name, line_type.name, list(batch)], prepare=False)
    return None if problem is None else (place - 1, problem)


def build_settings(session: Session) -> list[Problem]:
    return _problems(session, "load_settings")


def finish_load(session: Session) -> list[Problem]:
    return _problems(session, "finish_load")


def broken_rules(session: Session) -> list[Problem]:
    return _problems(session, "broken_rules")


def exact_verifiers(session: Session) -> set[tuple[str, str]]:
    """The name and version of each that has passed a step."""
    return {(name, version) for name, version in session.call("admin", "ledger_client.exact_verifiers")}


def _problems(session: Session, function: str) -> list[Problem]:
    rows = session.call("admin", f"ledger_client.{function}")
    return [Problem(subject(kind, key), Fault.INCONSISTENT, detail) for kind, key, detail in rows]
