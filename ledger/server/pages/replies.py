"""Templates become replies here, and stored text stays text."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from ledger.audit.views.details import Some
from ledger.core.vocabulary import Failure
from ledger.text import visible

_TRAIL = 20
_NAMED = re.compile(r"(?:\b[Nn]ode |\b[Ss]tep |\[ledger:)([0-9]{1,18})\b\]?")


def render(request: Request, template: str, /, status_code: int = 200, **values: object) -> HTMLResponse:
    """Every template also gets `request` and `visit`, which is None before sign-in."""
    visit = getattr(request.state, "visit", None)
    page = templates.get_template(template).render(request=request, visit=visit, **values)
    # Done to the whole page, so that no template can forget it.
    return HTMLResponse(visible(page.replace("\r\n", "\n"), keep="\t\n"), status_code)


def redirect(path: str, **query: object) -> RedirectResponse:
    return RedirectResponse(link(path, **query), 303)


def link(path: str, /, **query: object) -> str:
    """A path with those of the parameters that have a value."""
    given = urlencode({name: value for name, value in query.items() if value is not None and value != ""}, doseq=True)
    return f"{path}?{given}" if given else path


@dataclass(frozen=True, slots=True)
class Pager:
    first: str | None
    previous: str | None
    next: str | None


def pager(request: Request, **place: object) -> Pager:
    """Links to the page at `place`, unless any of that is None, and to those before, with the same filters.

    A page begins at an id, so the way back is the `trail` of where the earlier ones began.
    """
    asked, path = request.query_params, request.url.path
    kept = {name: value for name, value in asked.items() if name not in (*place, "trail", "judged", "done")}
    is_later, trail = not place.keys().isdisjoint(asked), asked.getlist("trail")
    onward = [*trail, urlencode({name: asked[name] for name in place if name in asked})][-_TRAIL:] if is_later else []
    before = {name: value for name, value in parse_qsl(trail[-1] if trail else "") if name in place}
    return Pager(
        link(path, **kept) if trail else None,
        link(path, **kept, **before, trail=trail[:-1]) if is_later else None,
        None if None in place.values() else link(path, **kept, **place, trail=onward),
    )


def by_offset(request: Request, some: Some[Any], step: int) -> Pager:
    kept = {name: value for name, value in request.query_params.items() if name not in ("skip", "done", "changed")}
    first, previous, onward = (
        link(request.url.path, **kept, skip=max(skip, 0) or None)
        for skip in (0, some.skipped - step, some.skipped + step)
    )
    return Pager(
        first if some.skipped > step else None,
        previous if some.skipped else None,
        onward if some.skipped + step < some.total else None,
    )


def _linked(text: str) -> Markup:
    """A reason, in which each node that it names is a link."""
    return Markup(_NAMED.sub(r'<a href="/ui/nodes/\1">\g<0></a>', str(escape(text))))


def _moment(value: datetime) -> str:
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _clip(text: str, most: int = 300) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(link=link, Failure=Failure)
templates.filters.update(
    moment=_moment,
    clip=_clip,
    linked=_linked,
    counted=_count,
    number="{:,}".format,
    words=lambda word: str(word).replace("_", " "),
)
