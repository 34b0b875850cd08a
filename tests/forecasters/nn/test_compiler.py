"""The cache of compiled programs, in processes of their own as in a user's successive runs."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy
from orecast.forecasters.nn import compiler
compiler.SHORTEST_CACHED_SECONDS = 0
print(compiler.run(lambda factor, values: factor * values.sum(), 2, numpy.ones(3, "float32")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cache's place is set through XDG_CACHE_HOME")
def test_an_entry_that_was_cut_short_is_replaced(tmp_path):
    settings = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    settings["XDG_CACHE_HOME"] = str(tmp_path)

    def run():
        return subprocess.run([sys.executable, "-c", PROGRAM], env=settings, capture_output=True, text=True, check=True)

    run()
    (entry,) = tmp_path.rglob("*-cache")
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    healing = run()
    assert healing.stdout.strip() == "6.0"
    assert "cache" not in healing.stderr
    assert entry.stat().st_size > 0.9 * len(whole)
