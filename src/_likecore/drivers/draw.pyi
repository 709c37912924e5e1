import numpy as np
from numpy.random import BitGenerator
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

def draw(family: Family, arguments: list[Doubles], rows: int, bit_generator: BitGenerator) -> Doubles: ...
def table_rows(family: Family, arguments: list[Doubles], sizes: NDArray[np.intp]) -> NDArray[np.intp]: ...
def draw_from_each(
    family: Family,
    arguments: list[Doubles],
    sizes: NDArray[np.intp],
    tables: NDArray[np.intp],
    owners: NDArray[np.intp],
    counts: NDArray[np.intp],
    states: NDArray[np.uint64],
    keys: NDArray[np.intp],
    inverts: bool,
    with_uniforms: bool,
    interrupt: Interrupt,
) -> tuple[Doubles, Doubles]: ...
