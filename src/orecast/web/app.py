"""The app, and serving it."""

import ipaddress
import mimetypes
import shutil
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.errors import ServerErrorMiddleware

from orecast.messages import InputError, translate
from orecast.web.context import refusal
from orecast.web.forms import as_input_error, refusal_of
from orecast.web.guards import Guards
from orecast.web.jobs import Jobs
from orecast.web.routes import daily, deals, home, note, progress, results, settings, setup, sources
from orecast.web.scheduler import Scheduler
from orecast.web.workspace import Missing, Workspace

SHORTEST_TOKEN = 16
# Uploads are kept for so many days.
DRAFT_DAYS = 7


def make_app(folder: Path, token: str | None = None) -> FastAPI:
    """Build the app over a folder. Without a token, it answers only to this machine's own names."""
    app = FastAPI(title="Orecast", version=version("orecast"), docs_url=None, redoc_url=None, lifespan=_lifespan)
    app.state.workspace = Workspace.at(folder, shared=token is not None)
    app.state.jobs = Jobs(app.state.workspace)
    app.state.scheduler = Scheduler(app.state.workspace, app.state.jobs)
    app.state.previews = {}
    for routes in (home, setup, settings, daily, deals, results, note, sources, progress):
        app.include_router(routes.router)
    # Windows takes these from its registry, which often calls them plain text; browsers then refuse the files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (InputError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    # Within the guards, so that a fault of ours is told in the user's language too.
    app.add_middleware(ServerErrorMiddleware, handler=_explain)
    app.add_middleware(Guards, token=token)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Clear old uploads and start the scheduler; at the end, stop it and the worker."""
    for left in app.state.workspace.scratch.iterdir():
        if time.time() - left.lstat().st_mtime > DRAFT_DAYS * 86400:
            shutil.rmtree(left, ignore_errors=True)
    app.state.scheduler.start()
    yield
    app.state.scheduler.stop()
    app.state.jobs.close()


def _explain(request: Request, error: Exception) -> Response:
    """Turn an error into a refusal in the user's language."""
    if isinstance(error, RequestValidationError):
        error = as_input_error(error)
    if isinstance(error, InputError):
        return refusal(request, 404 if isinstance(error, Missing) else 422, refusal_of(error))
    if isinstance(error, HTTPException):
        return refusal(
            request, error.status_code, translate("web.no_page") if error.status_code == 404 else error.detail
        )
    return refusal(request, 500, translate("web.crashed", why=repr(error)[:300]))


def check_exposure(host: str, token: str | None) -> None:
    """Refuse a weak token, and an address that others can reach with no token at all."""
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise InputError("web.short_token", least=SHORTEST_TOKEN)
    if token is None and not _is_loopback(host):
        raise InputError("web.token_required", host=host, least=SHORTEST_TOKEN)


def _is_loopback(host: str) -> bool:
    """Tell whether only this machine can reach a host."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(folder: Path, host: str, port: int, token: str | None, ready: Callable[[str], object]) -> None:
    """Serve the app until it is stopped. `ready` is given its address once it listens. Port 0 is any free one."""
    check_exposure(host, token)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError("web.cannot_listen", host=host, port=port, why=error.strerror) from None
    # Small replies would otherwise wait for the browser's delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = make_app(folder, token)
    # Large uploads are spooled to disk as they arrive.
    tempfile.tempdir = str(app.state.workspace.scratch)
    app.state.jobs.keep_warm()
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?{urlencode({'token': token})}" if token else ""))
    # The access log would hold the token.
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none")).run([listener])
