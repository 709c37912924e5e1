from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.data.batch import Batch
from _likecore.fitting.climb import Optimizer
from _likecore.model.family import Family

def fit_samples(
    family: Family,
    given: Sequence[float] | Doubles,
    start: Sequence[float] | Doubles | None,
    optimizer: Optimizer,
    omit_missing: bool,
    batch: Batch,
    records: Doubles,
    checksums: NDArray[np.int64] | None,
    first: int,
    last: int,
    interrupt: Interrupt,
) -> list[int]: ...
def fit_vector(family: Family, given: Sequence[float], x: object, most_rows: int) -> tuple[Doubles, Doubles] | None: ...
