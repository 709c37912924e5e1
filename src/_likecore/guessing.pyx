"""Searches among the candidates of starts.pyx for a point to climb from."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from _likecore.family cimport FREE, REAL, Role
from _likecore.optimize.objective cimport Expansion
from _likecore.starts cimport CANDIDATES, Sizes, candidate, sizes_of


cdef enum:
    MOST_SCATTERED = 400


cdef inline double try_point(Likelihood likelihood, double* point) noexcept nogil:
    cdef Expansion here = Expansion(0, NULL, NULL)
    likelihood.parameters.adopt(point)
    likelihood.evaluate(likelihood.parameters.state.value, 0, &here)
    return here.value if fabs(here.value) < INFINITY else INFINITY


cdef void guess_sparingly(Likelihood likelihood, double* point, Sizes sizes) noexcept nogil:
    """Makes the one best change at a time, while it gains much. So an exponent does not take on the data's unit."""
    cdef double lowest = try_point(likelihood, point), before, value, kept, best_value = 0
    cdef int index, number, best
    for _ in range(2 * likelihood.size):
        before, best = lowest, -1
        for index in range(likelihood.size):
            kept = point[index]
            for number in range(CANDIDATES if likelihood.parameters.state.role[index] == FREE else 0):
                point[index] = candidate(likelihood.family, index, sizes, number)
                value = try_point(likelihood, point)
                if value < lowest:
                    lowest, best, best_value = value, index, point[index]
            point[index] = kept
        if best < 0 or before - lowest < 0.2 * likelihood.sample.size or likelihood.interrupt.requested:
            break
        point[best] = best_value
    likelihood.parameters.adopt(point)


cdef void guess(Likelihood likelihood, const double* user_start, int attempt) noexcept nogil:
    """Tries candidates one parameter at a time: few at first, all on later attempts or if none is feasible."""
    cdef Sizes sizes = sizes_of(likelihood.family, &likelihood.sample)
    cdef const Role* role = likelihood.parameters.state.role
    cdef int size = likelihood.size, index, number, sweep, turn, tries = 2 if attempt == 0 else CANDIDATES
    cdef double* point = likelihood.parameters.spare  # which only a step would use
    cdef double lowest = INFINITY, value, kept
    cdef uint64_t state = 88172645463325252ULL + <uint64_t>max(attempt - 1, 0)
    for index in range(size):
        point[index] = candidate(likelihood.family, index, sizes, 0)
        if user_start != NULL and user_start[index] == user_start[index]:
            point[index] = user_start[index]
    if attempt == 1:
        guess_sparingly(likelihood, point, sizes)
        return
    if attempt < 3:
        lowest = try_point(likelihood, point)
    for sweep in range(MOST_SCATTERED):
        if sweep > 1 or attempt >= 3:  # scatter, with a fixed stream, until some point is feasible
            for index in range(size):
                state = state * 6364136223846793005ULL + 1442695040888963407ULL
                if user_start == NULL or user_start[index] != user_start[index]:
                    point[index] = candidate(likelihood.family, index, sizes, (state >> 33) % CANDIDATES)
            lowest = try_point(likelihood, point)
        for turn in range(2 * size if sweep < 2 and attempt < 3 else 0):
            index = turn % size
            # Locations go first: a scale can only be judged once they are about right.
            if (turn < size) != (likelihood.family.ranges[index] == REAL):
                continue
            if role[index] != FREE or (user_start != NULL and user_start[index] == user_start[index]):
                continue
            for number in range(1, tries):
                kept, point[index] = point[index], candidate(likelihood.family, index, sizes, number)
                value = try_point(likelihood, point)
                if value < lowest:
                    lowest = value
                else:
                    point[index] = kept
        if lowest < INFINITY or likelihood.interrupt.requested:
            break
        tries = CANDIDATES
    likelihood.parameters.adopt(point)
