from collections.abc import Sequence

from _likecore.model.family import Family

OPERATIONS: tuple[str, ...]
MOST_REGISTERS: int

class Tape:
    def __init__(
        self,
        n_inputs: int,
        constants: Sequence[float],
        n_registers: int,
        code: Sequence[int],
        sections: Sequence[int],
        outputs: Sequence[int],
        exports: Sequence[int],
        families: Sequence[Family],
        operand_lists: Sequence[int],
    ) -> None: ...
