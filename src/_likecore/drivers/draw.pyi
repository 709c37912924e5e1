from numpy.random import BitGenerator

from _likecore.arrays import Doubles
from _likecore.family import Family

def draw(family: Family, arguments: list[Doubles], rows: int, bit_generator: BitGenerator) -> Doubles: ...
