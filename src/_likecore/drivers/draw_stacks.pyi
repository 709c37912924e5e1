from numpy.random import BitGenerator

from _likecore.base.arrays import Doubles
from _likecore.base.interrupt import Interrupt
from _likecore.model.family import Family

def draw_samples(
    family: Family, arguments: list[Doubles], reps: int, nobs: int, bit_generator: BitGenerator, interrupt: Interrupt
) -> Doubles: ...
