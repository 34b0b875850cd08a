"""Compiling costs more than training, so each shape is compiled once in a process and then kept on disk."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import jax
import numpy as np
from platformdirs import user_cache_path

# On programs this small, lighter optimisation is quicker both to compile and to run.
_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 1}

# Otherwise JAX queues every thread's programs on one device, and the fits of a backtest run one at a time.
jax.config.update("jax_cpu_enable_async_dispatch", False)

_locks: dict[Hashable, Lock] = {}


def run(function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
    """`function(fixed, *arrays)`, compiled, as NumPy arrays. A thread waits for a compilation that another began."""
    leaves, tree = jax.tree.flatten(arrays)
    key = function, fixed, tree, tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
    with _locks.setdefault(key, Lock()):
        program = compiled(*key)
    return jax.tree.map(np.asarray, program(*arrays))


@lru_cache(maxsize=64)
def compiled(function: Callable[..., Any], fixed: Hashable, tree: Any, shapes: tuple[Any, ...]) -> Any:
    folder = _keep_on_disk()
    lowered = jax.jit(partial(function, fixed)).lower(*jax.tree.unflatten(tree, shapes))
    try:
        return lowered.compile(_OPTIONS)
    # A damaged entry fails in whichever library unpacks it. A fault of the program itself is raised again below.
    except Exception:
        if folder is None:
            raise
    _empty_cache(folder)
    return lowered.compile(_OPTIONS)


def _empty_cache(folder: Path) -> None:
    """Remove the stored programs, since JAX never overwrites one that a full disk or a killed run cut short."""
    # From here on a cache that cannot be written is only a warning.
    jax.config.update("jax_raise_persistent_cache_errors", False)
    for entry in folder.glob("*-cache"):
        with suppress(OSError):
            entry.unlink()


@cache
def _keep_on_disk() -> Path | None:
    """Turn on JAX's persistent cache, and return its folder if that is Orecast's own."""
    # JAX's own floor of a second would leave most of these programs out.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    folder = user_cache_path("orecast", appauthor=False) / "jax"
    if jax.config.values["jax_compilation_cache_dir"] not in (None, str(folder)):
        return None
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return None
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_raise_persistent_cache_errors", True)
    return folder
