from collections.abc import Sequence

from _likecore.family import Family
from _likecore.tape.tape import Tape

class Traced(Family):
    def __init__(
        self,
        support: int,
        ranges: Sequence[tuple[float, float, bool, int]],
        n_known: int,
        density: Tape,
        lower_tail: Tape | None,
    ) -> None: ...
