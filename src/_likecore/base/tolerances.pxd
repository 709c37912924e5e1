"""Every tolerance that a fit's status depends on. Lengths are in standard errors, and gains in log-likelihood.

The string after a name is its value, which the C compiler folds in.
"""


cdef extern from *:
    # Rounding.
    const double RELATIVE_NOISE "1e-12"  # of a sum of terms: a few thousand ulp, for errors that add up over rows
    const double OPAQUE_NOISE "1e6"  # how much noisier a Python function may be, since it may run a solver
    const double TIE_FACTOR "4.0"  # two ends tie if they are within this many times the noise of either
    const double EXTREME_MAGNITUDE "1e70"  # data beyond this, or 1 over it, have fourth powers that doubles lack

    # Proofs from the data, which must allow for rounding.
    const double COLLINEAR_SHARE "1e-24"  # of a column's squared length. With less left over, it is the others' sum
    const double SINGULAR_SHARE "4e-15"  # likewise of a variable's variance, for each variable: 18 ulp
    const double SAME_SLOPE "1e-8"  # points on a line have the slope that fixed sigmas imply, to half the digits

    # Newton's test, which ends a climb.
    const double STEP_ALLOWANCE "3e-7"  # the last step, once rounding stops progress. It would gain only 5e-14
    const double STEP_ROUNDING "1e-13"  # added for each root of the sample size, as the score's rounding grows so
    const double GOAL_FACTOR "30.0"  # while steps still shrink, they go on until this far within the allowance
    const double JOINING_LOSS "1.0"  # a climb this little below a known peak may be converging on it,
    const double JOINING_SHARE "0.04"  # and is, if the next step leaves only this share of the squared way there
    const double NEAR_PEAK "0.3"  # within this the quadratic model holds, so only rounding can stall a climb
    const double MOST_ROUNDING "0.1"  # estimates that doubles resolve less well than this are not confirmed
    const double LEAST_ROUNDING "1e-11"  # and rounding below this cannot be what stalled the climb
    const double COARSE_NOISE "1e-4"  # above this, values are too noisy to probe with, and the score is used

    # A climb that fails Newton's test.
    const double LEAST_GAIN "1e-7"  # a whole climb that gains less has stalled: no test or interval would change
    const double LEVEL_GAIN "1e-7"  # the most that twice one coordinate's own Newton step may gain on a level
    const double RUNAWAY_FACTOR "1e12"  # a positive parameter that moves this far from its start is not coming back
    const double STALLED_RUNAWAY_FACTOR "1e5"  # the same for a climb that has stalled, as rounding ends it sooner

    # A climb that passes it. Towards a supremum at infinity the score and the information vanish together.
    const double MODERATE_ERROR "1e3"  # link units. Towards a limit a step is about one, so far beyond the allowance
    const double PROBE_LENGTH "1e-3"  # short enough for any true peak to be quadratic, yet it loses 5e-7
    const double NOISE_MARGIN "3.0"  # it is at least this many roots of the noise, so that its loss shows
    const double ROUNDING_MARGIN "30.0"  # and at least this many roundings of the estimates
    const double CLOSE_MATCH "0.1"  # of one direction's share in a blend of all. So near the prediction, none is flat
    const double LEAST_LOSS_RATIO "0.2"  # a probe that loses less of what the information predicts is on a plateau
    const double MOST_LOSS_RATIO "100.0"  # and one that loses more has left a plateau, or a curved ridge
    const double IDLE_GAIN "1e-12"  # a score that could gain less does not press a parameter against its edge
    const double FLAT_SHARE "1e-6"  # a direction that keeps less than this share of its curvature is flat
    const double EDGE_STEP "0.1"  # off an edge that is a valley: near enough for its curvature to hold
    const double BLIND_EDGE_STEP "0.01"  # the same in the parameter's own units, where there is no curvature
    const double CLEAR_LOSS "1e-6"  # the least change in the likelihood that shows that two points differ at all
    const double NEARLY_INFINITE "1e4"  # degrees of freedom that are linear in 1 / df, yet differ visibly from none
    const double NEAR_EDGE "2.0"  # a nearer edge may be higher than a peak. In 150,000 trials none beyond 1.2 was

    # Limits. A unit is that of the link: a factor of e in a positive parameter.
    const double LINK_REACH "4.0"  # units. A longer first step could land on a plateau beyond the peak
    const double CREEPING_GAIN "3e-7"  # steps that gain less are near a limit, beyond which terms may cancel
    const double FLAT_UNITS "10.0"  # a direction is flat if over this many units, or with no link its travel,
    const double FLAT_CURVATURE "1e-2"  # its curvature is less than this, which no interval would notice
    const double FLAT_SLOPE "1e-4"  # and its slope less than this, which bounds what is left to gain
    const double FINITE_DRIFT "1e-3"  # an estimate that moves less than this along the flat directions is finite
    const double LEAST_DRIFT "1e-5"  # so little a move can be left over from the rows that have all but dropped out
    const double ONE_SIDED_RATIO "1e3"  # going back loses this much more than going on, if the climb was running off
    const double FAR_TRAVEL "100.0"  # standard deviations of one observation. No start is that far along a ridge

    # Following a maximum along a profile.
    const double STEEP_DROP "10.0"  # five times an interval's. A step that loses more may have changed branch
    const double LEAST_STRIDE "1e-4"  # of the way. Where a shorter one fails too, the branch has ended

    # Kinks.
    const double KINK_MARGIN "100.0"  # times the noise. A second difference this large has its shape to 1%
    const double KINK_PRECISION "1e-13"  # of the first simplex. A kink loses in proportion, so values show this
    const double POLE_NEARNESS "1e-4"  # of the travel. No regular maximum is approached so near the support's end
    const double POLE_CURVATURE "1e6"  # over steps that lose little. Only a pole at the support's end has more
    const double POLE_LOSS "1e-3"  # a step from an end of the support that loses more has come off a pole

    # Mixtures. docs/models.md promises the first three.
    const double SPIKE_NARROWNESS "1e12"  # a component this much narrower than the data is a spike
    const double THIN_SPIKE_NARROWNESS "10.0"  # so is one this much narrower than the rest, if it has few rows
    const double THIN_SPIKE_ROWS "3.0"  # few is less than this many for each variable, and this many more
    const double EMPTY_COUNT "1e-8"  # observations. A component that holds less is empty
    const double SAME_COMPONENT "1e-3"  # components whose log-densities are this close in every row coincide

    # Student's t.
    const double INWARD_SCORE "1e-5"  # a standardised score of 1 / df above this leads away from the normal limit
    const double NORMAL_DF "3e5"  # times the root of the sample size. Beyond it a climb is only nearing that limit
    const double SPIKE_GAP_SHARE "1e-4"  # of the least gap between values. So far inside it, a scale is collapsing
    const double UNRESOLVED_SCALE "1e-14"  # of the location, which doubles cannot place within a smaller scale


cdef enum:
    FEW_ROWS_EACH = 5  # for each parameter. With fewer, a formula is climbed from several guesses
    LONG_CLIMB = 12  # iterations. From within the basin of a maximum, Newton needs fewer
    MOST_KINKED_PARAMETERS = 20  # with more, a search by values alone takes too long
    MOST_CLIMBS = 13  # from one start, each of up to Newton's limit of iterations
