from enum import IntEnum

from _likecore.arrays import Doubles
from _likecore.batch import Batch
from _likecore.family import Family

class Quantity(IntEnum):
    LOGLIK_ONLY = 0
    DERIVATIVES = 1
    EXPECTED_INFORMATION = 2

class Surface:
    def __init__(self, family: Family, omit_missing: bool, batch: Batch) -> None: ...
    @property
    def outcome(self) -> int: ...
    @property
    def fault_row(self) -> int: ...
    def rows(self) -> tuple[Doubles, Doubles, Doubles]: ...
    def evaluate(self, quantity: Quantity, points: Doubles) -> Doubles: ...
    def maximize(self, givens: Doubles, record: Doubles) -> tuple[Doubles, int]: ...
