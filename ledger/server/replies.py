"""What routes answer with: the commands' JSON, and lists in pages."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query, Response

from ledger.plain import plain

_T = TypeVar("_T")

Cursor = Annotated[str, Query(pattern="^[0-9]{1,18}$", description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]


class Reply(Response):
    """A route returns one itself, so its `response_model` only describes it and never rounds a number."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return json.dumps(plain(content)).encode()


@dataclass(frozen=True, slots=True)
class Page(Generic[_T]):
    """`next_cursor` is null on the last page."""

    items: Sequence[_T]
    next_cursor: str | None = None


def page(found: Sequence[_T], limit: int, place: Callable[[_T], int | str]) -> Page[_T]:
    """Ask for one more than `limit`: it shows whether there is another page."""
    return Page(found[:limit], str(place(found[limit - 1])) if len(found) > limit else None)
