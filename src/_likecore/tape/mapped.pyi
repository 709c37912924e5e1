from collections.abc import Sequence

from _likecore.family import Family
from _likecore.tape.tape import Tape

class Mapped(Family):
    def __init__(self, inner: Family, ranges: Sequence[tuple[float, float, bool, int]], tape: Tape) -> None: ...
