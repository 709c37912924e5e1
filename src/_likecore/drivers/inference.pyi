from collections.abc import Callable, Sequence

from _likecore.base.arrays import Doubles, Numbers
from _likecore.base.interrupt import Interrupt
from _likecore.data.batch import Batch
from _likecore.inference.profiler import Method
from _likecore.model.family import Family

class Fitted:
    def __init__(
        self,
        family: Family,
        given: Sequence[float] | Doubles,
        omit_missing: bool,
        batch: Batch,
        records: Doubles,
        first: int,
        last: int,
        interrupt: Interrupt,
        origin: int = 0,
    ) -> None: ...
    def intervals(self, method: Method, slots: Doubles, signs: Doubles, criticals: Doubles, ends: Doubles) -> int: ...
    def terms(self, points: Doubles, order: int, terms: Doubles) -> int: ...
    def combinations(self, factors: Doubles, critical: float, ends: Doubles) -> int: ...
    def extremes(
        self, function: Callable[[Doubles], Doubles], criticals: Doubles, ends: Doubles, numbered: bool = False
    ) -> int: ...
    def walk(
        self,
        function: Callable[[Doubles], Doubles],
        numbered: bool,
        is_test: bool,
        corrects: bool,
        goals: Doubles,
        signs: Doubles,
        results: Doubles,
        forms: Doubles,
    ) -> int: ...
    def statistics(
        self, method: Method, null_values: Doubles, statistics: Doubles, steps: Doubles | None = None
    ) -> int: ...
    def modified_roots(
        self, index: int, null_values: Doubles, statistics: Doubles, roots: Doubles, forms: Doubles
    ) -> int: ...
    def modify_ends(self, slots: Doubles, signs: Doubles, critical: float, ends: Doubles, forms: Doubles) -> int: ...
    def sandwiches(self, breads: Doubles, codes: Numbers | None, covariances: Doubles) -> int: ...
