import numpy as np
from numpy.typing import NDArray

def group_rows(codes: NDArray[np.intp], groups: int) -> tuple[NDArray[np.intp], NDArray[np.int64]]: ...
