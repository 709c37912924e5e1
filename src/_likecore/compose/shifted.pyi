from _likecore.model.family import Family

class Shifted(Family):
    def __init__(self, powers: tuple[float, ...], steps: tuple[float, ...], inner: Family) -> None: ...
