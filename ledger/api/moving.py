"""Moves a whole ledger as JSON Lines."""

from collections import Counter
from contextlib import closing
from typing import IO

from ledger.api.upgrading import judge_again
from ledger.audit import dump_checks
from ledger.audit.dump_file import DumpFile, encoded, first_line, last_line
from ledger.errors import BadInput
from ledger.records.moving import Moved
from ledger.store import checking, moving
from ledger.store.session import Session


def dump(session: Session, out: IO[bytes]) -> Moved:
    """Write the ledger as it stands at one moment. Writers need not stop."""
    written: Counter[str] = Counter()
    with session.transaction("admin", snapshot=True):
        head = checking.head_row(session).head
        if not head.position:  # Most likely a mistyped name, and the file would pass for a copy of the real one.
            raise BadInput(
                f"ledger {session.name!r} has had no write, so there is nothing to dump. LEDGER_NAME chooses it."
            )
        out.write(encoded(first_line(session.name, head)))
        for line_type in moving.line_types(session):
            with closing(moving.lines(session, line_type)) as lines:
                for line in lines:
                    out.write(encoded(line))
                    written[line_type.name] += 1
    total = written.total() + 2
    out.write(encoded(last_line(total)))
    return Moved(session.name, str(head), total, written["node"])


def load(session: Session, stream: IO[bytes], name: str) -> Moved:
    """Fill an empty ledger from a dump, which is kept only if all of it passes. `name` is the file's, for messages."""
    with session.transaction("admin"):
        moving.begin_load(session)
        types = moving.line_types(session)
        file = DumpFile(stream, name, types)
        for line_type in types:
            for batch in file.batches(line_type):
                if refused := moving.store(session, line_type, batch.lines):
                    index, problem = refused
                    raise file.fault(problem, batch.start + index)
            if line_type.name == "act":  # Nodes refer to the sources.
                file.refuse(moving.build_settings(session))
        file.require_end()
        if file.head.position != file.count("write"):
            raise file.fault(f"head: the file's chain ends at write {file.count('write')}", 1)
        file.refuse(moving.finish_load(session))
        if file.version == 1:
            file.refuse(moving.broken_rules(session))  # The checkers take trees to be valid.
            judge_again(session)
        problems, replayed = dump_checks.examine(session, file.head)
        file.refuse(problems)
    return Moved(session.name, str(file.head), file.number, file.count("node"), replayed)
