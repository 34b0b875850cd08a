"""How much do ten slow sources add to an update?

Usage: python benchmarks/sources.py

A simulated market has ten drivers. One study reads them from files, and another from a server on this machine that
takes a second over each reply. Each morning brings a row to both. Times are elapsed, and medians over
the mornings. The studies take turns to go first.
"""

import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

import orecast

DRIVERS = [f"driver{number}" for number in range(10)]
ROWS = 1500
MORNINGS = 10
REPLY_SECONDS = 1.0


class SlowServer(ThreadingHTTPServer):
    """Holds the rows that are known so far."""

    request_queue_size = 64
    known = pd.DataFrame()


class Handler(BaseHTTPRequestHandler):
    """Gives one driver's rows from a date."""

    def do_GET(self):
        """Answer after a second."""
        time.sleep(REPLY_SECONDS)
        asked = urlsplit(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.known[asked.path[1:]][parse_qs(asked.query)["from"][0] :].to_csv().encode())

    def log_message(self, *_):
        """Print nothing."""


def write_study(path, source):
    """Write a study whose drivers come from `source`, a key in which NAME stands for each."""
    tables = "".join(f"[series.{name}]\n{source.replace('NAME', name)}\nlag_days = 0\n" for name in DRIVERS)
    top = 'target = "price"\nmembers = ["ridge"]\nsimulated = true\n[series.price]\nfile = "price.csv"\n'
    path.write_text(top + tables, encoding="utf-8")
    return path


def main(folder):
    """Update both studies each morning, and print their times."""
    returns = np.random.default_rng(0).normal(0, 0.01, (ROWS, len(DRIVERS) + 1))
    dates = pd.bdate_range("2019-01-01", periods=ROWS, name="date")
    market = pd.DataFrame(1000 * np.exp(returns.cumsum(axis=0)), dates, ["price", *DRIVERS]).round(1)
    server = SlowServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/NAME?from={{since}}"
    studies = {
        "files": write_study(folder / "files.toml", 'file = "NAME.csv"'),
        "fetched": write_study(folder / "fetched.toml", f'url = "{url}"'),
    }
    seconds = {name: [] for name in studies}
    for rows in range(ROWS - MORNINGS, ROWS + 1):
        server.known = market[:rows]
        for name, values in server.known.items():
            values.to_csv(folder / f"{name}.csv")
        for name, study in sorted(studies.items(), reverse=bool(rows % 2)):
            began = time.perf_counter()
            today = orecast.update(study)
            seconds[name].append(time.perf_counter() - began)
            assert not [alert for alert in today.briefing.warnings if alert.kind == "unreadable"]
    files = np.median(seconds["files"][1:])
    fetched = np.median(seconds["fetched"][1:])
    print(f"From files {files:.2f} s, fetched {fetched:.2f} s: {len(DRIVERS)} sources add {fetched - files:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
