"""A web address that gives any file that Orecast reads."""

import re

from orecast.io.fetch.request import EARLIEST, MOST_REDIRECTS, Request, check_status, download

# {since}, or with a format such as {since:%Y%m%d}.
_SINCE = re.compile(r"\{since(?::([^}]+))?\}")
_PAGE = re.compile(rb"(?i)\W{0,200}(!doctype html|html|head|body|script|form)\b")
_PASSWORD_BOX = re.compile(rb"""(?i)<input[^>]{0,500}type=["']?password""")
_ONLY_HEADERS = re.compile(rb"[^\r\n\d]*+\s*+")


def fetch(request: Request) -> bytes:
    """Download the file. A page that comes in its place is refused, and never quoted."""
    since = request.since or EARLIEST
    url = _SINCE.sub(lambda found: since.strftime(found[1] or "%Y-%m-%d"), request.address())
    status, content = download(request, url, redirects=MOST_REDIRECTS)
    check_status(request, status)
    if _PAGE.match(content) and _PASSWORD_BOX.search(content):
        raise request.error("sources.login")
    # Many a vendor's "workbook" is a table in HTML.
    if _PAGE.match(content) and not re.search(rb"(?i)<table", content):
        raise request.error("sources.not_data")
    return b"" if _ONLY_HEADERS.fullmatch(content) else content
