from collections.abc import Sequence

from _likecore.base.arrays import Doubles, Numbers

class Batch:
    def __init__(
        self,
        x: Numbers,
        width: int,
        weights: Doubles | None,
        known: Sequence[Doubles],
        offsets: Numbers | None,
        open_ended: bool,
    ) -> None: ...
    @property
    def size(self) -> int: ...
