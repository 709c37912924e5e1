from _likecore.model.family import Family
from _likecore.model.specification import Slot
from _likecore.tape.tape import Tape

class Reparameterized(Family):
    def __init__(self, inner: Family, slots: tuple[Slot, ...], tape: Tape) -> None: ...
