from collections.abc import Sequence

from _likecore.arrays import Doubles
from _likecore.batch import Batch
from _likecore.family import Family
from _likecore.interrupt import Interrupt
from _likecore.profiler import Method

class Fitted:
    def __init__(
        self,
        family: Family,
        given: Sequence[float],
        omit_missing: bool,
        batch: Batch,
        records: Doubles,
        first: int,
        last: int,
        interrupt: Interrupt,
    ) -> None: ...
    def intervals(self, method: Method, slots: Doubles, signs: Doubles, critical: float, ends: Doubles) -> int: ...
    def statistics(self, method: Method, null_values: Doubles, statistics: Doubles) -> int: ...
    def verify(self) -> int: ...
