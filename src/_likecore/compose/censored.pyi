from _likecore.model.family import Family

class Censored(Family):
    def __init__(self, inner: Family) -> None: ...
