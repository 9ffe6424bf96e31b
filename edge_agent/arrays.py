"""NumPy's own forms of these go through Python, which costs more than the work on a live tick's few values."""

import numpy as np
from numpy.typing import NDArray

_NAN = np.array([np.nan])


def unknown(count: int) -> NDArray[np.float64]:
    return _NAN.repeat(count)


def all_true(flags: NDArray[np.bool_]) -> bool:
    return 0 not in flags.tobytes()


def any_true(flags: NDArray[np.bool_]) -> bool:
    return 1 in flags.tobytes()


def clipped(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.float64]:
    return np.asarray(np.minimum(np.maximum(values, low), high))
