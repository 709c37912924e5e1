import numpy as np

from libc.math cimport NAN
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.model.interface cimport (
    IN_PARAMETERS, Column, Family, Hints, Parameters, Sample, Shortcut, Terms, fill_terms, term_count,
)

EACH_ROW = -1  # an order


cdef object copy_of(const double* values, Py_ssize_t rows, Py_ssize_t stride):
    array = np.empty(rows)
    cdef double* out = doubles_of(array, rows)
    for row in range(rows):
        out[row] = values[row * stride]
    return array


cdef class Untraced(Family):
    """A log-likelihood that only Python can compute.

    `function(x, weights, known, point, order)` returns its terms. Nothing but fits can use it.
    """

    def __init__(self, declaration, function):
        self.declare(declaration)
        self.recipe, self.is_opaque = (declaration, function), True
        self.may_have_kinks = True
        self.hints = UntracedHints(function, self.n_parameters, self.n_known)

    def lacks_information(self):
        return "a family with trace=False"

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        for row in range(rows):
            fill_terms(Terms(out.data + row, out.stride, NULL), term_count(self.n_parameters, order), NAN, NAN)


cdef class UntracedHints(Hints):
    cdef object function
    cdef int n_parameters, n_known

    def __init__(self, function, int n_parameters, int n_known):
        self.function, self.n_parameters, self.n_known = function, n_parameters, n_known

    cdef object call(self, const Sample* sample, const double* point, int order):
        return self.function(
            copy_of(sample.x, sample.rows, 1),
            None if sample.weight == NULL else copy_of(sample.weight, sample.rows, 1),
            [copy_of(sample.known[i].data, sample.rows, sample.known[i].stride) for i in range(self.n_known)],
            copy_of(point, self.n_parameters, 1),
            order,
        )

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef int count = term_count(self.n_parameters, order)
        fill_terms(out, count, NAN, NAN)
        if not sample.interrupted[0]:
            with gil:
                try:
                    terms = self.call(sample, parameters.value, order)
                    memcpy(out.data, doubles_of(terms, count), count * sizeof(double))
                except BaseException as error:
                    (<Interrupt>sample.interrupt).fail(error)
        return IN_PARAMETERS


cdef object each_row(Family untraced, const Sample* sample, const double* point):
    """An array of the value and then the scores, by rows. They are taken together, since a row may rest on others."""
    return (<UntracedHints?>untraced.hints).call(sample, point, EACH_ROW)
