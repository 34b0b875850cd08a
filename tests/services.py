"""Servers for tests to fetch from, all on this machine: files, mocks of the data services, and PostgreSQL."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

KEY = "k3y0f0ur0wnm0ck5"


class Server(ThreadingHTTPServer):
    """`routes` maps a path to a function of the parameters. That gives a body, or a status, a body and headers."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.calls = []
        self.closing = threading.Event()

    def hang(self, _):
        self.closing.wait()
        return ""

    def table(self, path, rows):
        """Serve `rows()` as CSV, from the date in `from`."""
        self.routes[path] = lambda asked: rows().loc[asked.get("from") :].to_csv()
        return f"{self.address}{path}?from={{since}}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self):
        self.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))

    def answer(self, asked):
        path = urlsplit(self.path).path
        self.server.calls.append((path, asked))
        reply = self.server.routes.get(path, lambda _: (404, "", {}))(asked)
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        body = json.dumps(body) if isinstance(body, dict) else body
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            for chunk in [body] if isinstance(body, str | bytes) else body:
                self.wfile.write(chunk.encode() if isinstance(chunk, str) else chunk)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """Start a server, and point every service at it."""
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        for service in ("FRED", "EIA", "TUSHARE"):
            patch.setenv(f"ORECAST_{service}_URL", f"{server.address}/{service.lower()}")
            patch.setenv(f"ORECAST_{service}_KEY", KEY)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def mock_fred(server, releases, most_vintages=2000):
    """`releases()` lists (date, vintage, value as text). As in FRED, a period's start hides earlier vintage dates."""

    def refusal(text):
        return 400, {"error_code": 400, "error_message": f"Bad Request.  {text}"}, {}

    def vintages(asked):
        known = sorted({vintage for _, vintage, _ in releases()})
        return [each for each in known if asked["realtime_start"] <= each <= asked["realtime_end"]]

    def page(asked, name, items):
        if asked["api_key"] != KEY:
            return refusal(f"The value {asked['api_key']} for variable api_key is not registered.")
        return {"count": len(items), name: items[int(asked["offset"]) :][: int(asked["limit"])]}

    def observations(asked):
        asked = {"realtime_start": "2100-01-01", "realtime_end": "2100-01-01"} | asked
        if len(vintages(asked)) > most_vintages:
            return refusal("This exceeds the maximum number of vintage dates allowed.")
        rows = {}
        for day, vintage, value in sorted(releases()):
            if vintage <= asked["realtime_end"] and day >= asked["observation_start"]:
                start = max(vintage, asked["realtime_start"])
                rows[day, start] = {"realtime_start": start, "date": day, "value": value}
        return page(asked, "observations", list(rows.values()))

    server.routes["/fred/series/vintagedates"] = lambda asked: page(asked, "vintage_dates", vintages(asked))
    server.routes["/fred/series/observations"] = observations


def mock_eia(server, code, values, page=5000, last_offset=10**9):
    """`values()` is a Series by period. Figures and the total are text, and a short page only brings a warning."""

    def reply(asked):
        rows = [
            {"period": period, "series": code, "value": None if pd.isna(value) else str(value), "units": "$/BBL"}
            for period, value in values().items()
            if period >= asked.get("start", "")
        ]
        data = rows[:last_offset][int(asked["offset"]) :][: min(int(asked["length"]), page)]
        warnings = [{"warning": "incomplete return"}] * (len(data) < len(rows))
        return {"warnings": warnings, "response": {"total": str(len(rows)), "data": data}}

    server.routes[f"/eia/seriesid/{code}"] = reply


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).parent


@contextmanager
def postgres():
    """Start a PostgreSQL server of our own, and give its address, with a password. It refuses to run as root."""
    if not (programs := postgres_programs()):
        pytest.skip("needs PostgreSQL")
    pytest.importorskip("psycopg")
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(KEY)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        call("initdb", "--no-sync", "--username=buyer", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8")
        options = f"-h 127.0.0.1 -p {port} -F -c unix_socket_directories="
        call("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://buyer:{KEY}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "--wait", "--mode=immediate")
