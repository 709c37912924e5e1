from collections.abc import Sequence

from numpy.random import BitGenerator

from _likecore.arrays import Doubles
from _likecore.family import Family
from _likecore.interrupt import Interrupt

class Design:
    def __init__(self, family: Family, arguments: list[Doubles], nobs: int) -> None: ...
    @property
    def tabulated(self) -> bool: ...
    @property
    def rows(self) -> int: ...
    def simulate(
        self,
        bit_generator: BitGenerator,
        reps: int,
        family: Family,
        given: Sequence[float],
        slots: Doubles,
        methods: Doubles,
        critical: float,
        interrupt: Interrupt,
    ) -> tuple[Doubles, Doubles]: ...
    def replay(self, bit_generator: BitGenerator, rep: int) -> tuple[Doubles, Doubles | None]: ...
