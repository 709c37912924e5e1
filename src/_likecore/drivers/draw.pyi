from numpy.random import BitGenerator

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

def draw(family: Family, arguments: list[Doubles], rows: int, bit_generator: BitGenerator) -> Doubles: ...
def draw_from_each(
    family: Family,
    points: Doubles,
    reps: int,
    nobs: int,
    bit_generator: BitGenerator,
    rewinds: bool,
    interrupt: Interrupt,
) -> Doubles: ...
