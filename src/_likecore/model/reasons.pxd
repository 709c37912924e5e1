cpdef enum Reason:
    # Why a fit ended as it did. fitting/decide.pyx gives each one's status, and says where it is found.
    INTERIOR_PEAK
    ALL_FIXED
    PEAK_ON_EDGE
    UNIDENTIFIED_PARAMETER
    DEGENERATE_SAMPLE
    MONOTONE_LIKELIHOOD
    UNINFORMATIVE_SAMPLE
    COLLINEAR_DESIGN
    RAN_OFF
    FLAT_RIDGE
    UNBOUNDED
    NO_PEAK
    SPIKE
    REDUNDANT_COMPONENT
    STALLED
    STILL_RISING
    HIDDEN_BY_ROUNDING
    NOT_FINITE
    EMPTY
    MISSING
    INFINITE
    NEGATIVE
    FRACTIONAL
    TOO_LARGE
    NOT_POSITIVE
    OUTSIDE_SUPPORT
    INADMISSIBLE
    BAD_WEIGHT
    EXTREME_UNITS
    IMPOSSIBLE
    # These pass between the steps of a fit, and are never recorded.
    NOTHING_FOUND
    MOVED  # the parameters were changed, so the climb must go on from there
    SUPERSEDED  # no maximum, and another start leads to whatever lies beyond it
