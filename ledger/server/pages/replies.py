"""Templates become replies here, and stored text stays text."""

from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ledger.core.vocabulary import Failure
from ledger.text import visible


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
    given = urlencode({name: value for name, value in query.items() if value is not None and value != ""})
    return f"{path}?{given}" if given else path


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
    counted=_count,
    number="{:,}".format,
    words=lambda word: str(word).replace("_", " "),
)
