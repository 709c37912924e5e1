from collections.abc import Sequence

from _likecore.tape.tape import Tape
from _likecore.tape.traced import Traced

class Summed(Traced):
    def __init__(
        self,
        support: int,
        ranges: Sequence[tuple[float, float, bool, int]],
        n_known: int,
        density: Tape,
        lower_tail: Tape | None,
        sums: Tape,
    ) -> None: ...
