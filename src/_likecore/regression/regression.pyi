from collections.abc import Mapping, Sequence

from _likecore.model.family import Family

class Regression(Family):
    def __init__(
        self,
        inner: Family,
        parts: Sequence[tuple[Sequence[tuple[int, bool, bool]], bool, bool]],
        links: Mapping[int, str] | None = None,
    ) -> None: ...
