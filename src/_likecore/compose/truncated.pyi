from _likecore.model.family import Family

class Truncated(Family):
    def __init__(self, inner: Family) -> None: ...
