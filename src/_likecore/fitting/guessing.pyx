"""Searches among the candidates of candidates.pyx for a point to climb from."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t

from _likecore.model.candidates cimport CANDIDATES, Sizes, candidate, sizes_of
from _likecore.model.interface cimport FREE, REAL, State
from _likecore.optimize.objective cimport Expansion


cdef enum:
    MOST_SCATTERED = 400


cdef inline double try_point(Likelihood likelihood, double* point) noexcept nogil:
    cdef Expansion here = Expansion(0, NULL, NULL)
    likelihood.parameters.adopt(point)
    likelihood.evaluate(likelihood.parameters.current.value, 0, &here)
    return here.value if fabs(here.value) < INFINITY else INFINITY


cdef void guess_sparingly(Likelihood likelihood, double* point, Sizes sizes) noexcept nogil:
    """Makes the one best change at a time, while it gains much. So an exponent does not take on the data's unit."""
    cdef double lowest = try_point(likelihood, point), best_value = 0
    for _ in range(2 * likelihood.size):
        before, best = lowest, -1
        for index in range(likelihood.size):
            kept = point[index]
            for number in range(CANDIDATES if likelihood.parameters.current.state[index] == FREE else 0):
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
    cdef const State* state = likelihood.parameters.current.state
    cdef int size = likelihood.size, tries = 2 if attempt == 0 else CANDIDATES
    cdef double* point = likelihood.parameters.spare  # which only a step would use
    cdef double lowest = INFINITY
    cdef uint64_t bits = 88172645463325252ULL + <uint64_t>max(attempt - 1, 0)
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
                bits = bits * 6364136223846793005ULL + 1442695040888963407ULL
                if user_start == NULL or user_start[index] != user_start[index]:
                    point[index] = candidate(likelihood.family, index, sizes, (bits >> 33) % CANDIDATES)
            lowest = try_point(likelihood, point)
        for turn in range(2 * size if sweep < 2 and attempt < 3 else 0):
            index = turn % size
            # Locations go first: a scale can only be judged once they are about right.
            if (turn < size) != (likelihood.family.ranges[index] == REAL):
                continue
            if state[index] != FREE or (user_start != NULL and user_start[index] == user_start[index]):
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
