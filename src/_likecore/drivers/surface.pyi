from enum import IntEnum

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.data.batch import Batch
from _likecore.model.family import Family

class Quantity(IntEnum):
    LOGLIK_ONLY = 0
    DERIVATIVES = 1
    EXPECTED_INFORMATION = 2

class Surface:
    def __init__(
        self, family: Family, omit_missing: bool, batch: Batch, interrupt: Interrupt | None = None
    ) -> None: ...
    @property
    def fault(self) -> int | None: ...
    @property
    def fault_row(self) -> int: ...
    def rows(self) -> tuple[Doubles, Doubles, Doubles]: ...
    def evaluate(self, quantity: Quantity, points: Doubles) -> Doubles: ...
    def maximize(self, givens: Doubles, record: Doubles) -> tuple[Doubles, int]: ...
    def refine(self, rises: Doubles, points: Doubles, record: Doubles) -> None: ...
