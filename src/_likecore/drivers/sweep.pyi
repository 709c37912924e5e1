from collections.abc import Sequence

from numpy.random import BitGenerator

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

class Design:
    def __init__(self, family: Family, arguments: list[Doubles], nobs: int) -> None: ...
    @property
    def tabulated(self) -> bool: ...
    @property
    def rows(self) -> int: ...
    @property
    def values(self) -> Doubles | None: ...
    def draw(self, bit_generator: BitGenerator, reps: int, interrupt: Interrupt) -> Doubles: ...
    def fit(
        self, bit_generator: BitGenerator, records: Doubles, given: Sequence[float], interrupt: Interrupt
    ) -> None: ...
