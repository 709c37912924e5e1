from _likecore.family import Family

class Multinomial(Family):
    def __init__(self, groups: int, cells: int) -> None: ...
