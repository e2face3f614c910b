"""Keep what numba compiles from one run to the next."""

from typing import Any

from editclevr_hf.progress import logger


def cache_on_disk(*functions: Any) -> None:
    """Turn on numba's cache for these functions, or warn if it has no folder to write to."""
    try:
        for function in functions:
            function.enable_caching()
    except RuntimeError:
        logger.warning(
            "numba has no folder to write to, and compiles every time; set NUMBA_CACHE_DIR."
        )
