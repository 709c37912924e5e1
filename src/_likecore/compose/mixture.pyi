from _likecore.model.family import Family

class Mixture(Family):
    def __init__(self, part: Family, can_spike: tuple[bool, ...]) -> None: ...
