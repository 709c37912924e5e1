from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles

class Enumerator:
    def __init__(self, trials: Sequence[int], probabilities: Doubles) -> None: ...
    def take(self, size: int) -> tuple[NDArray[np.int64], Doubles]: ...
