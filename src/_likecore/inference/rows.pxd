"""Each row's own log-likelihood and score, for any family."""

from libc.math cimport INFINITY

from _likecore.distribution.probabilities cimport interval_terms
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Column, Sample, Terms, advance_columns, share_columns
from _likecore.regression.sums cimport SCORES_ONLY


cdef inline Py_ssize_t put_rows(
    Likelihood likelihood, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Takes as many valid rows from `first`, short of `last`, as make a block, and returns their number.

    Row first + i then has its log-likelihood in likelihood.block[i], and its score in parameter j in
    likelihood.block[(1 + j) * family.block + i]. Neither is weighted, and shares count as free of each other.
    """
    cdef Column* columns = likelihood.scratch.arguments
    cdef Terms out = Terms(likelihood.block, likelihood.family.block, likelihood.scratch)
    cdef Py_ssize_t exact = sample.rows - (sample.open_weight > 0)
    if first == exact:
        likelihood.load_arguments(point, 0)
        interval_terms(likelihood.family, likelihood.arguments, sample.open_from - 1, INFINITY, 2, out)
        return 1
    cdef Py_ssize_t rows = min(min(last, exact) - first, likelihood.family.block)
    share_columns(point, likelihood.size, columns)
    advance_columns(sample.known, likelihood.family.n_known, first, columns + likelihood.size)
    likelihood.family.summands(sample.x + first * likelihood.family.width, rows, columns, SCORES_ONLY, out)
    return rows
