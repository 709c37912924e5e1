from enum import IntEnum

class Method(IntEnum):
    WALD = 0
    SCORE = 1
    PROFILE = 2

class Remark(IntEnum):
    HIGHER_MAXIMUM = 1
    IN_PIECES = 2
    UNRESOLVED = 4
    DATA_CHANGED = 8
