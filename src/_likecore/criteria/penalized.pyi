from collections.abc import Sequence

from _likecore.model.family import Family

class Penalty: ...

def penalize(family: Family, penalty: type[Penalty], is_free: Sequence[bool], is_chosen: Sequence[bool]) -> Family: ...
