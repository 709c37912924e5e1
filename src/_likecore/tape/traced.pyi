from _likecore.model.family import Family
from _likecore.model.specification import Declaration
from _likecore.tape.tape import Tape

class Traced(Family):
    def __init__(
        self,
        declaration: Declaration,
        density: Tape,
        lower_tail: Tape | None,
        sums: Tape,
        rounding: Tape,
        landmarks: Tape,
        n_edges: int,
        may_have_atoms: bool,
        is_mixture: bool,
    ) -> None: ...
