from collections.abc import Sequence

from _likecore.arrays import Doubles, Numbers
from _likecore.family import Family
from _likecore.interrupt import Interrupt

class Batch:
    def __init__(
        self, x: Numbers, weights: Doubles | None, known: Sequence[Doubles], offsets: Numbers | None
    ) -> None: ...
    @property
    def size(self) -> int: ...

def fit_samples(
    family: Family,
    given: Sequence[float],
    start: Sequence[float] | None,
    use_simplex: bool,
    omit_missing: bool,
    batch: Batch,
    first: int,
    last: int,
    records: Doubles,
    interrupt: Interrupt | None = None,
) -> list[int]: ...
