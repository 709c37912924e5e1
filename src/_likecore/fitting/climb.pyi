from enum import IntEnum

class Optimizer(IntEnum):
    NEWTON = 0
    SCORING = 1
    BFGS = 2
    NELDER_MEAD = 3
    BRENT = 4
