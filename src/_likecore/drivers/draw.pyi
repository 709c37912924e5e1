import numpy as np
from numpy.random import BitGenerator
from numpy.typing import NDArray

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

def draw(family: Family, arguments: list[Doubles], rows: int, bit_generator: BitGenerator) -> Doubles: ...
def table_rows(family: Family, arguments: list[Doubles], nobs: int) -> NDArray[np.intp]: ...
def draw_from_each(
    family: Family,
    arguments: list[Doubles],
    reps: int,
    nobs: int,
    table: int,
    with_uniforms: bool,
    bit_generator: BitGenerator,
    rewinds: bool,
    interrupt: Interrupt,
) -> tuple[Doubles, Doubles]: ...
