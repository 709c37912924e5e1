from collections.abc import Sequence

from _likecore.model.family import Family

class Regression(Family):
    def __init__(self, inner: Family, parts: Sequence[tuple[Sequence[tuple[int, bool, bool]], bool, bool]]) -> None: ...
