from enum import IntEnum

class Field(IntEnum):
    STATUS = 0
    REASON = 1
    LOGLIK = 2
    NOBS = 3
    ITERATIONS = 4
    FAULT_ROW = 5
    ESTIMATES = 6

def width_of_record(n_parameters: int) -> int: ...
