from _likecore.model.family import Family

class ZeroAtom(Family):
    def __init__(self, inner: Family) -> None: ...
