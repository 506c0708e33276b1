"""Has glibc's allocator give memory back to the system. With another allocator these do nothing."""

import sys
from collections.abc import Callable
from functools import cache

#: Parameters of `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def keep_heap_small() -> None:
    """Call it before any thread starts. Each would keep a heap of its own, with the large blocks that it has freed."""
    if mallopt := _function("mallopt"):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)


def give_back_free_memory() -> None:
    """For after a job that has used much for a moment."""
    if malloc_trim := _function("malloc_trim"):
        malloc_trim(0)


@cache
def _function(name: str) -> Callable[..., int] | None:
    if sys.platform != "linux":
        return None
    import ctypes

    return getattr(ctypes.CDLL(None), name, None)
