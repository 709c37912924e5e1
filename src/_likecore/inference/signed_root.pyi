from enum import IntEnum

class Form(IntEnum):
    EXPECTED = 0
    EMPIRICAL = 1
    UNDEFINED = 2
    IRREGULAR = 3
    AT_END = 4
    JUMP = 5
