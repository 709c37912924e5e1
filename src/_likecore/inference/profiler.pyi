from enum import IntEnum

class Method(IntEnum):
    SCORE = 0
    PROFILE = 1

class Remark(IntEnum):
    HIGHER_MAXIMUM = 1
    IN_PIECES = 2
    UNRESOLVED = 4
    IRREGULAR = 8
