from _likecore.base.arrays import Doubles
from _likecore.data.batch import Batch
from _likecore.model.family import Family

class Clustered(Family):
    def __init__(self, regression: Family, index: int) -> None: ...

def find_modes(family: Family, omit_missing: bool, batch: Batch, point: Doubles) -> Doubles: ...
