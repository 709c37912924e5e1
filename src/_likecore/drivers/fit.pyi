from collections.abc import Sequence

from _likecore.arrays import Doubles
from _likecore.batch import Batch
from _likecore.family import Family
from _likecore.interrupt import Interrupt
from _likecore.maximizer import Optimizer

def fit_samples(
    family: Family,
    given: Sequence[float],
    start: Sequence[float] | Doubles | None,
    optimizer: Optimizer,
    omit_missing: bool,
    batch: Batch,
    records: Doubles,
    first: int,
    last: int,
    interrupt: Interrupt,
) -> list[int]: ...
def fit_vector(family: Family, given: Sequence[float], x: object, most_rows: int) -> tuple[Doubles, Doubles] | None: ...
