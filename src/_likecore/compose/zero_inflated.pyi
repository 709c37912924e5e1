from _likecore.model.family import Family

class ZeroInflated(Family):
    def __init__(self, inner: Family) -> None: ...
