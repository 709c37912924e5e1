from collections.abc import Callable

from _likecore.base.arrays import Doubles
from _likecore.model.family import Family
from _likecore.model.specification import Declaration

EACH_ROW: int

class Untraced(Family):
    def __init__(self, declaration: Declaration, function: Callable[..., Doubles]) -> None: ...
