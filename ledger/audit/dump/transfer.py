"""Moves a whole ledger as JSON Lines."""

from collections import Counter
from contextlib import closing
from typing import IO

from ledger import progress
from ledger.audit import snapshot
from ledger.audit.dump import checks, queries
from ledger.audit.dump.file import DumpFile, encoded, first_line, last_line
from ledger.audit.dump.results import Moved
from ledger.core.upgrade import judge_again
from ledger.db.session import Session
from ledger.errors import BadInput


def dump(session: Session, out: IO[bytes]) -> Moved:
    """Write the ledger as it stands at one moment. Writers need not stop."""
    written: Counter[str] = Counter()
    with session.transaction("admin", snapshot=True):
        head = snapshot.head_row(session).head
        if not head.position:  # Most likely a mistyped name, and the file would pass for a copy of the real one.
            raise BadInput(
                f"ledger {session.name!r} has had no write, so there is nothing to dump. LEDGER_NAME chooses it."
            )
        out.write(encoded(first_line(session.name, head)))
        for line_type in progress.each("dumping", queries.line_types(session)):
            with closing(queries.lines(session, line_type)) as lines:
                for line in lines:
                    out.write(encoded(line))
                    written[line_type.name] += 1
    total = written.total() + 2
    out.write(encoded(last_line(total)))
    return Moved(session.name, str(head), total, written["node"])


def load(session: Session, stream: IO[bytes], name: str) -> Moved:
    """Fill an empty ledger from a dump, which is kept only if all of it passes. `name` is the file's, for messages."""
    with session.transaction("admin"):
        queries.begin_load(session)
        types = queries.line_types(session)
        file = DumpFile(stream, name, types)
        for line_type in types:
            for batch in progress.each(f"loading batches of type {line_type.name}", file.batches(line_type)):
                if refused := queries.store(session, line_type, batch.lines):
                    index, problem = refused
                    raise file.fault(problem, batch.start + index)
            if line_type.name == "act":  # Nodes refer to the sources.
                file.refuse(queries.build_settings(session))
        file.require_end()
        if file.head.position != file.count("write"):
            raise file.fault(f"head: the file's chain ends at write {file.count('write')}", 1)
        file.refuse(queries.finish_load(session))
        if file.version == 1:
            file.refuse(queries.broken_rules(session))  # The checkers take trees to be valid.
            judge_again(session)
        problems, replayed = checks.examine(session, file.head)
        file.refuse(problems)
    return Moved(session.name, str(file.head), file.number, file.count("node"), replayed)
