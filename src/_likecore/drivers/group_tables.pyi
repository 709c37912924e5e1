from typing import TypeAlias

import numpy as np
from numpy.random import BitGenerator
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

_Cells: TypeAlias = NDArray[np.void]
_Integers: TypeAlias = NDArray[np.int64]

class Groups:
    def __init__(self, family: Family, arguments: list[Doubles], sizes: Doubles) -> None: ...
    @property
    def cells(self) -> int: ...
    def draw(
        self, bit_generator: BitGenerator, reps: int, interrupt: Interrupt
    ) -> tuple[_Cells, _Integers, NDArray[np.uint64]]: ...

def spell_out(
    cells: _Cells, offsets: _Integers, seeds: NDArray[np.uint64], group_of_row: _Integers, copies: int
) -> Doubles: ...
def distinct(cells: _Cells, offsets: _Integers, by_totals: bool) -> tuple[_Cells, _Integers, NDArray[np.intp]]: ...
