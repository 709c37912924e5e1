from enum import IntEnum

class Outcome(IntEnum):
    CONVERGED = 0
    BOUNDARY = 1
    NO_MLE = 2
    NOT_CONVERGED = 3
    EMPTY = 4
    MISSING = 5
    INFINITE = 6
    NEGATIVE = 7
    FRACTIONAL = 8
    TOO_LARGE = 9
    NOT_POSITIVE = 10
    OUTSIDE_SUPPORT = 11
    INADMISSIBLE = 12
    BAD_WEIGHT = 13
    EXTREME_UNITS = 14
    IMPOSSIBLE = 15

class Field(IntEnum):
    OUTCOME = 0
    LOGLIK = 1
    NOBS = 2
    ITERATIONS = 3
    FAULT_ROW = 4
    ESTIMATES = 5

def width_of_record(n_parameters: int) -> int: ...
