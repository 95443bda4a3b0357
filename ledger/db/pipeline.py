"""Several statements in one round trip, by libpq's pipeline mode.

psycopg's own `Pipeline` costs more than the round trips that it saves, and cannot be left while the server works.
The statements are unnamed and end with one Sync, so a pooler in transaction mode sees one whole transaction.
Parameters travel apart from the text, which keeps stored words out of the server's log and `pg_stat_activity`.
"""

import select
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psycopg
from psycopg.abc import Transformer
from psycopg.adapt import PyFormat
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult

Row = tuple[Any, ...]

# Another thread may close the connection, which wakes nobody.
_POLL_MILLISECONDS = 100


class Statement(NamedTuple):
    """`text` has $1, $2 and so on for its `params`."""

    text: bytes
    params: Sequence[object] = ()


class Flight:
    """Statements that have been sent. Their connection, and its `adapter`, can do nothing else until they `land`."""

    def __init__(self, connection: psycopg.Connection[Any], adapter: Transformer, statements: Sequence[Statement]):
        self._connection = connection
        self._adapter = adapter
        bound = [
            (text, adapter.dump_sequence(params, [PyFormat.AUTO] * len(params)), adapter.types, adapter.formats)
            if params
            else (text, None, None, None)
            for text, params in statements
        ]
        wire = connection.pgconn
        with self._or_hang_up():
            wire.enter_pipeline_mode()
            for statement in bound:
                wire.send_query_params(*statement)
            wire.pipeline_sync()
            while wire.flush():
                self._await(select.POLLIN | select.POLLOUT)

    def land(self) -> list[Row]:
        """Wait for them all. Return the rows of the last query, or raise the first error."""
        with self._or_hang_up():
            results = list(self._results())
            self._connection.pgconn.exit_pipeline_mode()
        last = None
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
            if result.status == ExecStatus.TUPLES_OK:
                last = result
        if last is None:
            return []
        self._adapter.set_pgresult(last)
        rows = self._adapter.load_rows(0, last.ntuples, tuple)
        last.clear()  # The adapter would keep it until the next call.
        return rows

    def _results(self) -> Iterator[PGresult]:
        wire = self._connection.pgconn
        error = None
        try:
            while wire.status == ConnStatus.OK:
                while wire.is_busy():
                    self._await(select.POLLIN)
                if result := wire.get_result():
                    if result.status == ExecStatus.PIPELINE_SYNC:
                        return
                    error = result if result.status == ExecStatus.FATAL_ERROR else error
                    yield result
        except psycopg.OperationalError:
            if error is None:
                raise
        # A server that hangs up may first have said why.
        raise psycopg.errors.error_from_result(error) if error else psycopg.OperationalError("the connection is lost")

    def _await(self, events: int) -> None:
        is_ready(self._connection, events, _POLL_MILLISECONDS)
        self._connection.pgconn.consume_input()

    @contextmanager
    def _or_hang_up(self) -> Iterator[None]:
        """A connection that is left in mid-exchange, as by Ctrl-C, can serve nobody. Nor should its work go on."""
        try:
            yield
        except BaseException:
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=1)
            self._connection.close()
            raise


def is_ready(connection: psycopg.Connection[Any], events: int = select.POLLIN, milliseconds: int = 0) -> bool:
    watcher = select.poll()
    watcher.register(connection.pgconn.socket, events)
    return bool(watcher.poll(milliseconds))
