from _likecore.model.family import Family

class Mixture(Family):
    def __init__(self, part: Family, components: int, can_spike: bool) -> None: ...
