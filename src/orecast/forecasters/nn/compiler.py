"""Compiling costs more than training, so each shape is compiled once in a process and then kept on disk."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache
from platformdirs import user_cache_path

# On programs this small, lighter optimisation is quicker both to compile and to run.
_OPTIONS: dict[str, Any] = {"xla_backend_optimization_level": 1}

# JAX's own floor of a second would leave most of these programs out of its cache.
SHORTEST_CACHED_SECONDS = 0.1

# JAX's settings belong to the whole process, so they are changed only while one thread compiles.
_COMPILING = Lock()
_locks: dict[Hashable, Lock] = {}


def run(function: Callable[..., Any], fixed: Hashable, *arrays: Any) -> Any:
    """Call `function(fixed, *arrays)` compiled, and return NumPy arrays.

    A thread waits for a compilation that another began.
    """
    leaves, tree = jax.tree.flatten(arrays)
    key = function, fixed, tree, tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
    with _locks.setdefault(key, Lock()):
        program = compiled(*key)
    return jax.tree.map(np.asarray, program(*arrays))


@lru_cache(maxsize=64)
def compiled(function: Callable[..., Any], fixed: Hashable, tree: Any, shapes: tuple[Any, ...]) -> Any:
    """Compile a function for these shapes, or load it from the cache on disk."""
    # JAX reads this when it starts. Otherwise it queues all threads' programs, and the fits run one at a time.
    with _COMPILING, _settings(jax_cpu_enable_async_dispatch=False):
        jax.devices()
    lowered = jax.jit(partial(function, fixed)).lower(*jax.tree.unflatten(tree, shapes))
    with _COMPILING:
        return _compile(lowered)


def _compile(lowered: jax.stages.Lowered) -> Any:
    """Compile a lowered program through Orecast's cache on disk, and heal that cache if it is damaged."""
    if (folder := _cache_folder()) is None:
        return lowered.compile(_OPTIONS)
    with _disk_cache(folder):
        # A damaged entry fails in whichever library unpacks it. A fault of the program itself is raised again below.
        with suppress(Exception), _settings(jax_raise_persistent_cache_errors=True):
            return lowered.compile(_OPTIONS)
        # JAX never overwrites an entry that a full disk or a killed run cut short.
        for entry in folder.glob("*-cache"):
            with suppress(OSError):
                entry.unlink()
        return lowered.compile(_OPTIONS)


@contextmanager
def _settings(**values: Any) -> Iterator[None]:
    """Change JAX's settings within the block, and then give the host program its own back."""
    before = {name: jax.config.values[name] for name in values}
    try:
        for name, value in values.items():
            jax.config.update(name, value)
        yield
    finally:
        for name, value in before.items():
            jax.config.update(name, value)


@contextmanager
def _disk_cache(folder: Path) -> Iterator[None]:
    """Keep compiled programs in this folder within the block. JAX remembers its folder until the cache is reset."""
    compilation_cache.reset_cache()
    try:
        with _settings(
            jax_compilation_cache_dir=str(folder), jax_persistent_cache_min_compile_time_secs=SHORTEST_CACHED_SECONDS
        ):
            yield
    finally:
        compilation_cache.reset_cache()


def _cache_folder() -> Path | None:
    """Find Orecast's own folder for compiled programs. None if it cannot be written, or JAX has been given another."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return None
    folder = user_cache_path("orecast", appauthor=False) / "jax"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None
