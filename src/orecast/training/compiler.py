"""Compiling costs more than training, so each shape is compiled once in a process and then kept on disk."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache, partial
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
    _keep_on_disk()
    return jax.jit(partial(function, fixed)).lower(*jax.tree.unflatten(tree, shapes)).compile(_OPTIONS)


@cache
def _keep_on_disk() -> None:
    # JAX's own floor of a second would leave most of these programs out.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = user_cache_path("orecast", appauthor=False) / "jax"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
