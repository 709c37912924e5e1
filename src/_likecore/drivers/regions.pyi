from collections.abc import Callable

from _likecore.base.arrays import Doubles
from _likecore.drivers.inference import Fitted

class RegionSearches:
    def __init__(
        self,
        fitted: Fitted,
        function: Callable[[Doubles], Doubles],
        numbered: bool,
        centres: Doubles,
        criticals: Doubles,
        may_cut: Doubles,
        may_climb: Doubles,
        wanted: Doubles,
        ends: Doubles,
    ) -> None: ...
    def run(self) -> int: ...
