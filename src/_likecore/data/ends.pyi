import numpy as np
from numpy.typing import NDArray

def pair_ends(lower: NDArray[np.float64], upper: NDArray[np.float64]) -> NDArray[np.float64] | None: ...
def pair_with_open_ends(
    values: NDArray[np.float64], exact: NDArray[np.float64], open_end: float
) -> NDArray[np.float64] | None: ...
