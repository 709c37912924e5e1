from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles, Numbers

class Batch:
    def __init__(
        self,
        x: Numbers,
        width: int,
        weights: Doubles | None,
        known: Sequence[Doubles],
        offsets: Numbers | None,
        open_ended: bool,
    ) -> None: ...
    def checksums(self, first: int, last: int) -> NDArray[np.int64]: ...
    @property
    def size(self) -> int: ...
