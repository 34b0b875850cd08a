"""Pages from templates, on the report's own base, and a refusal in the form that its asker reads."""

from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from orecast.report.pages import TEMPLATES

_PAGES = TEMPLATES.overlay(loader=ChoiceLoader([PackageLoader("orecast.web"), PackageLoader("orecast.report")]))


def page(template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_PAGES.get_template(f"{template}.html").render(**values), status)


def refusal(request: Request, status: int, text: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": text}, status)
    return page("refusal", status, text=text, bare=status in (400, 401))
