"""Has glibc's allocator give memory back to the system. With another allocator these do nothing."""

import sys
from collections.abc import Callable
from functools import cache

#: Parameters of `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def keep_heap_small() -> None:
    """Once glibc has freed one large block, it would keep later ones of that size, in each thread's own heap."""
    if mallopt := _function("mallopt"):
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 10)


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
