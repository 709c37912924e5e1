from numpy.random import BitGenerator

from _likecore.base.arrays import Doubles
from _likecore.model.family import Family

def draw(family: Family, arguments: list[Doubles], rows: int, bit_generator: BitGenerator) -> Doubles: ...
