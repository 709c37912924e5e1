import numpy as np
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles

def steadiest_slopes(sides: Doubles, values: Doubles, is_rounded: NDArray[np.uint8]) -> Doubles: ...
