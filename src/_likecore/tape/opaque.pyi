from collections.abc import Callable, Sequence

from _likecore.arrays import Doubles
from _likecore.family import Family

class Opaque(Family):
    def __init__(
        self,
        support: int,
        ranges: Sequence[tuple[float, float, bool, int]],
        n_known: int,
        function: Callable[..., Doubles],
    ) -> None: ...
