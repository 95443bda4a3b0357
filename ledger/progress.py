"""A bar on standard error for long work. Only the `ledger` command turns it on, and only at a terminal."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from ledger.text import visible

_Item = TypeVar("_Item")
Report = Callable[[str, int, int | None], None]
"""Is told what is being done, how much of it is, and how much there is."""

wanted = False
_drawing = threading.Lock()


@contextmanager
def bar(doing: str) -> Iterator[Report]:
    """Work within other work has no bar of its own."""
    if not (wanted and _drawing.acquire(blocking=False)):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    share = TaskProgressColumn(text_format_no_percentage="{task.fields[done]}")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), share, TimeElapsedColumn()
    try:
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as shown:
            task = shown.add_task(doing, total=None, done="")

            def report(doing: str, done: int, total: int | None) -> None:
                shown.update(
                    task, description=visible(doing), completed=done, total=total, done=f"{done:,}" if done else ""
                )

            yield report
    finally:
        _drawing.release()


def each(doing: str, items: Iterable[_Item], total: int | None = None) -> Iterator[_Item]:
    total = len(items) if isinstance(items, Sized) else total
    with bar(doing) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(doing, done, total)
