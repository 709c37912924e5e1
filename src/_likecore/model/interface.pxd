"""The names in which families and fits are written, and where each is defined."""

from _likecore.base.columns cimport Column, advance_columns, at, load_row, new_columns, share_columns
from _likecore.base.workspace cimport Workspace
from _likecore.data.sample cimport RawRows, Sample, to_doubles, weight_of
from _likecore.model.family cimport Ends, Family, Peaks, check_value, redo_rows
from _likecore.model.glm cimport Glm, GlmSample, GlmStart, LeastSquares
from _likecore.model.hints cimport (
    EXACT, GUESS, IN_PARAMETERS, IN_STEPS, LAST_START, MORE_STARTS, NO_MAXIMUM, NO_MORE_STARTS, NO_SHORTCUT, SOLVED,
    CompleteHints, Hints, Shortcut, Start, gives_no_start, no_maximum,
)
from _likecore.model.parameters cimport (
    DEPENDENT, FIXED, FREE, HELD, ON_EDGE, UNIDENTIFIED, Parameters, State, bend, is_moving, is_spanned,
    lacks_error, new_parameters, set_if_free, stretch, unchain,
)
from _likecore.model.reasons cimport (
    ALL_FIXED, BAD_WEIGHT, COLLINEAR_DESIGN, DEGENERATE_SAMPLE, EMPTY, EXTREME_UNITS, FLAT_RIDGE, HIDDEN_BY_ROUNDING,
    IMPOSSIBLE, INADMISSIBLE, INTERIOR_PEAK, MISSING, MONOTONE_LIKELIHOOD, MOVED, NO_PEAK, NOT_FINITE, NOTHING_FOUND,
    PEAK_ON_EDGE, RAN_OFF, REDUNDANT_COMPONENT, SPIKE, STALLED, STILL_RISING, SUPERSEDED, UNBOUNDED,
    UNIDENTIFIED_PARAMETER, UNINFORMATIVE_SAMPLE, Reason,
)
from _likecore.model.specification cimport (
    BOUNDED, CORRELATION, COUNTS, HALF_LINE, INTERVALS, LOCATION, MEAN, NONNEGATIVE, OTHER, POSITIVE, POSITIVE_LINE,
    POSITIVE_OR_INFINITE, REAL, REAL_LINE, SHARE, SUPPORT_END, SUPPORT_START, UNIT, UNIT_LINE, Range, Support,
    has_own_edges, is_closed, is_inside, is_logarithmic, is_within,
)
from _likecore.model.terms cimport (
    BLOCK, PANEL, Pair, Scratch, Terms, complement_terms, fill_terms, for_inner, log_of_nothing, lower, put_pair,
    put_single, term_count, without_slopes,
)
