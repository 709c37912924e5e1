from _likecore.family import Family

class MultivariateNormal(Family):
    def __init__(self, d: int) -> None: ...
