from _likecore.model.family import Family
from _likecore.model.specification import Support

class UnlikeMixture(Family):
    def __init__(
        self,
        families: tuple[Family, ...],
        known: tuple[tuple[int, ...], ...],
        support: Support,
        chosen: tuple[int, ...],
        can_spike: tuple[bool, ...],
    ) -> None: ...
