"""Searches among the candidates of candidates.pyx for a point to climb from.

With covariates, it is the rows' own parameters that are guessed, and the coefficients follow from those.
"""

from libc.math cimport INFINITY, fabs, isnan, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.candidates cimport Sizes, add_known_sizes, candidate, sizes_of
from _likecore.model.interface cimport FREE, HELD, REAL, Family, set_if_free
from _likecore.numerics.choices cimport next_below
from _likecore.optimize.objective cimport Expansion


cdef enum:
    LEAST_SCATTERED = 30
    MOST_SCATTERED = 400


cdef struct Guess:
    double* values
    double* trial
    double lowest  # the negative log-likelihood at `values`
    const double* user_start
    Sizes sizes
    bint is_modest  # a limit is expected, and only a start well short of it shows the way there


cdef void place_values(Likelihood likelihood, const Guess* best, const double* values) noexcept nogil:
    if likelihood.family.has_covariates:
        likelihood.hints.place(&likelihood.sample, values, &likelihood.parameters.current)
    else:
        likelihood.parameters.adopt(values)
    if best.user_start != NULL:
        likelihood.parameters.adopt(best.user_start)


cdef double try_values(Likelihood likelihood, const Guess* best, const double* values) noexcept nogil:
    cdef Expansion here = Expansion(0, NULL, NULL)
    place_values(likelihood, best, values)
    likelihood.evaluate(likelihood.parameters.current.value, 0, &here)
    if best.is_modest:
        here.value = max(fabs(log(here.value / likelihood.sample.size)), 2)  # any cost near 1 a row will do
    return here.value if fabs(here.value) < INFINITY else INFINITY


cdef inline bint is_settled(Likelihood likelihood, const Guess* best, int index) noexcept nogil:
    if likelihood.family.has_covariates:
        return False
    return likelihood.parameters.current.state[index] != FREE or (
        best.user_start != NULL and not isnan(best.user_start[index])
    )


cdef double try_change(Likelihood likelihood, Guess* best, int index, double value) noexcept nogil:
    cdef double kept = best.values[index]
    best.values[index] = value
    cdef double cost = try_values(likelihood, best, best.values)
    best.values[index] = kept
    return cost


cdef void change_each(Likelihood likelihood, Family family, Guess* best, int tries) noexcept nogil:
    """Gives each parameter in turn its best candidate. Locations go first, as a scale is judged by them."""
    for turn in range(2 * family.n_parameters):
        index = turn % family.n_parameters
        if best.is_modest:  # a scale comes after a shape, and is the one that should take on the data's unit
            index = family.n_parameters - 1 - index
        if (turn < family.n_parameters) != (family.ranges[index] == REAL) or is_settled(likelihood, best, index):
            continue
        for number in range(1, tries):
            value = candidate(family, index, best.sizes, number)
            cost = try_change(likelihood, best, index, value)
            if cost < best.lowest:
                best.lowest, best.values[index] = cost, value


cdef void change_sparingly(Likelihood likelihood, Family family, Guess* best) noexcept nogil:
    """Makes the one best change at a time, while it gains much. So an exponent does not take on the data's unit."""
    cdef double best_value = 0
    for _ in range(2 * family.n_parameters):
        lowest, chosen = best.lowest, -1
        for index in range(family.n_parameters):
            for number in range(0 if is_settled(likelihood, best, index) else best.sizes.count):
                value = candidate(family, index, best.sizes, number)
                cost = try_change(likelihood, best, index, value)
                if cost < lowest:
                    lowest, chosen, best_value = cost, index, value
        if chosen < 0 or best.lowest - lowest < 0.2 * likelihood.sample.size:
            return
        best.lowest, best.values[chosen] = lowest, best_value


cdef void scatter(Likelihood likelihood, Family family, Guess* best, int attempt) noexcept nogil:
    """The best of many random choices, from a fixed stream."""
    cdef uint64_t state = attempt
    best.lowest = INFINITY
    for turn in range(MOST_SCATTERED):
        if likelihood.interrupt.requested or (turn >= LEAST_SCATTERED and best.lowest < INFINITY):
            return
        for index in range(family.n_parameters):
            best.trial[index] = candidate(family, index, best.sizes, next_below(&state, best.sizes.count))
        cost = try_values(likelihood, best, best.trial)
        if cost < best.lowest:
            best.lowest = cost
            memcpy(best.values, best.trial, family.n_parameters * sizeof(double))


cdef void guess(Climber climber, const double* user_start, int attempt, double* room) noexcept nogil:
    """The first attempt tries few candidates, and each later one searches in another way. `room` is for two points."""
    cdef Sizes sizes = sizes_of(climber.likelihood.family, &climber.likelihood.sample)
    cdef Guess best = Guess(room, room + climber.likelihood.size, 0, user_start, sizes, climber.expects_limit)
    if climber.likelihood.family.has_covariates:
        search_candidates(climber.likelihood, climber.likelihood.family.inner, &best, attempt)
    else:
        search_candidates(climber.likelihood, climber.likelihood.family, &best, attempt)
    cdef int mean = climber.likelihood.family.mean_index
    if best.is_modest and mean >= 0:
        for index in range(climber.likelihood.size):
            if index != mean:  # a mean gets to the limit soonest, so it goes first
                set_if_free(climber.parameters, index, HELD, climber.parameters.value[index])


cdef void search_candidates(Likelihood likelihood, Family family, Guess* best, int attempt) noexcept nogil:
    if attempt > 0:
        add_known_sizes(family, &likelihood.sample, attempt, &best.sizes)
    for index in range(family.n_parameters):
        best.values[index] = candidate(family, index, best.sizes, 0)
    best.lowest = try_values(likelihood, best, best.values)
    if attempt == 0:
        change_each(likelihood, family, best, best.sizes.count if best.is_modest else 2)
    elif attempt == 1:
        change_sparingly(likelihood, family, best)
    elif attempt > 2:
        scatter(likelihood, family, best, attempt)
    if attempt % 2 == 0 and (attempt > 0 or best.lowest == INFINITY):
        for _ in range(3):
            change_each(likelihood, family, best, best.sizes.count)
    if best.lowest == INFINITY:
        scatter(likelihood, family, best, attempt + GUESSES)
    place_values(likelihood, best, best.values)
