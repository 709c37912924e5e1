import numpy as np
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles, Numbers

def statistics(
    counts: Numbers, columns: int, use_g: bool, correct: bool
) -> tuple[Doubles, NDArray[np.int64], NDArray[np.bool_], int]: ...
def differences(counts: Numbers) -> Doubles: ...
