"""Every feature through the command line, Python and the web app, with peak memory.

    python benchmarks/everything.py [STUDY.toml ...] [--only startup,studies,sizes,scaling,desk]

Your own studies are copied before they are run; the others are simulated.
"""

import argparse
import tempfile
from pathlib import Path

from processes import command, copied, python
from simulated import simulated_study
from web import first_update

SIZES = {
    "200 rows": (200, 3, 5),
    "30,000 rows": (30_000, 5, 20),
    "150 drivers": (2000, 150, 20),
    "60 steps": (3000, 5, 60),
}
TENFOLD = {"30,000 rows": (3000, 5, 20), "150 drivers": (2000, 15, 20)}
TARGETS = 20

# Prints the seconds that each call takes within one process.
IN_PYTHON = """
import sys, time, orecast

def timed(name, call):
    began = time.perf_counter()
    result = call()
    print(f"{name} {time.perf_counter() - began:.2f} s", end="; ")
    return result

study = sys.argv[1]
timed("run", lambda: orecast.run(study))
result = timed("again", lambda: orecast.run(study))
timed("buying", lambda: orecast.buying(result, use=10, max_purchase=30, stock=100, min_stock=50, max_stock=200))
timed("selling", lambda: orecast.selling(result, arrivals=10, max_sale=30, stock=100, min_stock=50, max_stock=200))
timed("paths", lambda: orecast.price_paths(result))
timed("what if", lambda: orecast.what_if(result, {result.study.target: "+1%"}))
"""


def show(name, cost):
    print(f"  {name:18}{cost}", flush=True)
    return cost


def startup(folder):
    study = simulated_study(folder / "startup", 3000, 5, 20)
    runs = [(python("-c", "import typer").seconds, command("--help").seconds) for _ in range(9)]
    typer, ours = map(min, zip(*runs, strict=True))
    print(f"Start-up\n  --help {ours:.3f} s, {ours / typer:.2f} times importing Typer")
    show("inspect", command("inspect", study.with_name("prices.csv")))
    show("init", command("init", study.with_name("prices.csv"), "--target", "t0", "--out", study.with_name("new.toml")))
    show("models", command("models"))


def interfaces(name, study):
    print(name)
    compiled, out = study.parent / "compiled", study.parent / "out"
    show("run", command("run", study, "--out", out, compiled=compiled))
    show("note", command("note", study, "--out", out, compiled=compiled))
    print(f"  {'':18}{show('Python', python('-c', IN_PYTHON, study, compiled=compiled)).output}")
    for label in ("update, first", "update, again"):
        show(label, command("update", study, "--out", out, compiled=compiled))
    print(f"  {'web, first update':18}{first_update(copied(study, study.parent / 'app')):6.1f} s")


def scaling(folder):
    print("Ten times the input")
    for name, smaller in TENFOLD.items():
        studies = [simulated_study(folder / f"scaling-{size}", *size) for size in (smaller, SIZES[name])]
        _, small, large = (command("run", study, "--out", study.parent / "out") for study in (studies[0], *studies))
        times, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        print(f"  {name:18}{large}: {times:.1f} times the time and {memory:.1f} times the memory of a tenth")


def desk(folder):
    print("Many targets")
    study = simulated_study(folder / "desk", 1000, 4, 5, TARGETS)
    for label in ("run", "update", "update", "note"):
        show(f"{TARGETS}, {label}", command(label, study, "--out", study.parent / "out"))


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", type=Path)
    parser.add_argument("--only", default="startup,studies,sizes,scaling,desk")
    options = parser.parse_args()
    parts = {
        "startup": lambda: startup(folder),
        "studies": lambda: [interfaces(study.stem, copied(study, folder / study.stem)) for study in options.studies],
        "sizes": lambda: [interfaces(name, simulated_study(folder / name, *size)) for name, size in SIZES.items()],
        "scaling": lambda: scaling(folder),
        "desk": lambda: desk(folder),
    }
    for part in options.only.split(","):
        parts[part]()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
