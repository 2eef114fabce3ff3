"""NumPy array type aliases. An array has one element per row unless its docstring gives another shape."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool]
type DateArray = NDArray[np.datetime64]
type HashArray = NDArray[np.uint64]
type NumericArray = NDArray[np.number]  # integer counts without weights, float sums with them
