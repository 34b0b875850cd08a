"""A first run through the web app against the command line's, and the pages' speed while it runs.

Usage: python benchmarks/web.py [ROUNDS]

Each round gives each a new copy of the simulated scrap demo, and the app a new server. Its worker has run nothing yet,
but has had time to import its libraries, which the command has to do on the clock.
"""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

from orecast.demos import write_demo

ORECAST = [sys.executable, "-m", "orecast"]
# Between two visits.
PAUSE = 0.4
OPENER = build_opener(ProxyHandler({}))


def fetch(address, method="GET"):
    with OPENER.open(Request(address, method=method)) as response:
        return response.read()


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def command(study):
    return timed(subprocess.run, [*ORECAST, "update", study], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def serving(folder):
    options = ["--folder", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen([*ORECAST, "serve", *options], stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGTERM)


def visit(pages, times):
    """The next page in turn."""
    times.append((page := pages[len(times) % len(pages)], timed(fetch, page)))
    time.sleep(PAUSE)


def through_app(folder):
    """The run's seconds, and (page, seconds) of each visit before it and during it."""
    with serving(folder) as address:
        done, new = (study["id"] for study in json.loads(fetch(f"{address}/api/studies")))
        pages = [f"{address}/", f"{address}/studies/{done}", f"{address}/studies/{done}/ledger"]
        idle, busy = [], []
        for page in pages:
            fetch(page)
        for _ in range(24):
            visit(pages, idle)
        return timed(update, address, new, lambda: visit(pages, busy)), idle, busy


def update(address, study, meanwhile=None):
    wait = 0 if meanwhile else 5
    job = json.loads(fetch(f"{address}/api/studies/{study}/update", "POST"))["id"]
    while (state := json.loads(fetch(f"{address}/api/jobs/{job}?wait={wait}"))["state"]) in ("waiting", "running"):
        if meanwhile:
            meanwhile()
    assert state == "done", state


def first_update(study):
    """Seconds for the only study in its folder, on a server that has just started."""
    with serving(study.parent) as address:
        (found,) = json.loads(fetch(f"{address}/api/studies"))
        return timed(update, address, found["id"])


def report_pages(idle, busy):
    def kind(page):
        return "home" if page.endswith("/") else "ledger" if page.endswith("ledger") else "study"

    for name in ("home", "study", "ledger"):
        before, during = ([1000 * seconds for page, seconds in times if kind(page) == name] for times in (idle, busy))
        print(
            f"{name} page: idle {median(before):.0f} ms, during a run {median(during):.0f} ms "
            f"(nine in ten under {quantiles(during, n=10, method='inclusive')[-1]:.0f}), "
            f"ratio {median(during) / median(before):.2f}"
        )


def main(rounds):
    runs, idle, busy = [], [], []
    with TemporaryDirectory() as scratch:
        # So that neither pays for compiling the networks.
        command(write_demo("scrap", Path(scratch, "warm")))
        for number in range(rounds):
            folder = Path(scratch, str(number)).resolve()
            by_command = command(write_demo("scrap", folder / "a"))
            write_demo("scrap", folder / "b")
            by_app, before, during = through_app(folder)
            runs.append((by_command, by_app))
            idle, busy = idle + before, busy + during
    by_command, by_app = map(median, zip(*runs, strict=True))
    print(f"first run: command line {by_command:.1f} s, app {by_app:.1f} s, ratio {by_app / by_command:.2f}")
    report_pages(idle, busy)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
