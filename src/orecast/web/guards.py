"""What every request passes before a page or an endpoint sees it."""

import hmac
import re
from dataclasses import dataclass
from typing import get_args

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orecast.io.fetch.registry import only_agreed
from orecast.io.grid import MAX_MB
from orecast.messages import Language, translate, use_app_wording, use_language
from orecast.web.context import refusal

# A request with files, and any other.
MAX_UPLOAD_MB = MAX_MB
MAX_BODY_MB = 1
YEAR = 365 * 86400

_LOCAL = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


@dataclass(frozen=True)
class Guards:
    """Middleware that checks each request's host, token, origin and size, and sets its language."""

    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on in the user's language with safe headers."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        # Only a job fetches, from the sources agreed to, and a preview from the one that was typed.
        with use_language(_language(request)), use_app_wording(), only_agreed(()):
            answer = self._refused(request) or self._remembered(request) or self.app
            return await answer(scope, _limited(receive, _limit_mb(request)), _with_headers(send))

    def _refused(self, request: Request) -> Response | None:
        """Give the refusal that a request has earned, if any."""
        # Another site's name can be pointed at this machine. With a token that gains nothing: the cookie stays home.
        if not self.token and not _LOCAL.fullmatch(request.headers.get("host", "")):
            return refusal(request, 400, translate("web.foreign_host"))
        if self.token and not any(hmac.compare_digest(self.token.encode(), each.encode()) for each in _tokens(request)):
            return refusal(request, 401, translate("web.needs_token"))
        if request.method not in ("GET", "HEAD") and _cross_site(request):
            return refusal(request, 403, translate("web.cross_site"))
        if int(request.headers.get("content-length", 0)) > _limit_mb(request) * 1_000_000:
            return refusal(request, 413, translate("web.too_large", limit=_limit_mb(request)))
        return None

    def _remembered(self, request: Request) -> Response | None:
        """Move a token or a language from a page's address into a cookie, by a redirect."""
        query = request.query_params
        kept = {"token": self.token if "token" in query else None, "lang": _known(query.get("lang"))}
        if request.method != "GET" or request.url.path.startswith("/api/") or not any(kept.values()):
            return None
        rest = request.url.remove_query_params(list(kept))
        # A second slash would make it another site's address.
        response = RedirectResponse("/" + rest.path.lstrip("/\\") + (rest.query and f"?{rest.query}"), 303)
        for name, value in kept.items():
            if value:
                response.set_cookie(f"orecast_{name}", value, max_age=YEAR, httponly=True)
        return response


def _tokens(request: Request) -> list[str]:
    """List the tokens that a request carries: in its header, its cookie and its address."""
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    return [bearer, request.cookies.get("orecast_token", ""), request.query_params.get("token", "")]


def _cross_site(request: Request) -> bool:
    """Tell whether a browser sent this on behalf of another site. Scripts send neither header."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _known(name: str | None) -> Language | None:
    """Return a language's code, if it is one that we speak."""
    return next((each for each in get_args(Language) if each == name), None)


def _language(request: Request) -> Language | None:
    """Find the user's choice of language, or else the browser's first that we speak. None is the system's."""
    asked = [each.strip()[:2].lower() for each in request.headers.get("accept-language", "").split(",")]
    chosen = [request.query_params.get("lang"), request.cookies.get("orecast_lang"), *asked]
    return next(filter(None, map(_known, chosen)), None)


def _limit_mb(request: Request) -> int:
    """Give the largest body that this kind of request may have."""
    with_files = request.headers.get("content-type", "").startswith("multipart/form-data")
    return MAX_UPLOAD_MB if with_files else MAX_BODY_MB


def _limited(receive: Receive, limit_mb: int) -> Receive:
    """Count a body as it comes, since it need not state its length, and refuse one that is too large."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit_mb * 1_000_000:
            raise HTTPException(413, translate("web.too_large", limit=limit_mb))
        return message

    return counted


def _with_headers(send: Send) -> Send:
    """Add the security headers to a response."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
