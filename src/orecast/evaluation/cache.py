"""Keys for finished work, and the place where it may be kept."""

import hashlib
from collections.abc import Iterable
from typing import Protocol

import numpy as np

from orecast.models.base import Arrays

# Arrays, and notes about them.
Entry = tuple[Arrays, dict[str, str]]


class Cache(Protocol):
    """A `dict` will do. Only the thread that called the walk uses it."""

    def get(self, key: str, /) -> Entry | None: ...

    def __setitem__(self, key: str, entry: Entry, /) -> None: ...


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def prefix_digests(arrays: Iterable[np.ndarray], stops: Iterable[int]) -> dict[int, str]:
    """For each stop, a digest of the arrays' rows before it, in one pass over them."""
    running = [(array, hashlib.sha256()) for array in arrays]
    digests, done = {}, 0
    for stop in sorted(set(stops)):
        for array, digest in running:
            digest.update(array[done:stop].tobytes())
        digests[stop], done = key(*(digest.digest() for _, digest in running)), stop
    return digests
