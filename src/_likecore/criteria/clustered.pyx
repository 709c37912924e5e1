"""A regression with a normal random intercept on one of its predictors."""

import numpy as np

from _likecore.model.specification import Slot

cimport cython
from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy, memset

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.base.tolerances cimport LINK_REACH, RELATIVE_NOISE
from _likecore.criteria.deviation_starts cimport DeviationStarts
from _likecore.criteria.integrand cimport Integrand
from _likecore.criteria.integrator cimport Integrator, Peak
from _likecore.criteria.marginal cimport Marginal
from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.data.batch cimport Batch
from _likecore.families.glms cimport CanonicalGlm
from _likecore.fitting.climb cimport NEWTON
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.record cimport ESTIMATES, covariance_in, errors_in
from _likecore.model.interface cimport (
    FREE, GUESS, HELD, IN_STEPS, LAST_START, MORE_STARTS, MOVED, NO_MAXIMUM, NO_MORE_STARTS, NOTHING_FOUND, OTHER,
    REAL, Family, Hints, Parameters, RawRows, Reason, Sample, Shortcut, Start, Workspace, new_columns, set_if_free,
)
from _likecore.optimize.objective cimport Expansion
from _likecore.regression.predictors cimport Predictors
from _likecore.regression.regression cimport predictors_of


cdef double QUADRATURE_NOISE = 1e-8  # in the log-likelihood, from a change of nodes
cdef double NO_VARIANCE = 1e-8  # times the rows' information, which bounds what it changes in the log-likelihood


cdef class Clustered(Family):
    """Its last parameter is the effect's standard deviation, and its last known constant is the cluster's code."""

    cdef readonly Family regression
    cdef Family repeated  # the same, with each predictor as the one column of its part
    cdef int index  # of the part that has the effect
    cdef bint is_unimodal

    def __init__(self, Family regression not None, int index):
        cdef Family inner = regression.inner
        _, parts, *options = regression.recipe
        own = [([(1, False, False)] if blocks else [], False, has_exposure) for blocks, _, has_exposure in parts]
        self.regression, self.repeated, self.index = regression, type(regression)(inner, own, *options), index
        slots, constants = regression.declaration.slots, regression.declaration.constants
        slots, constants = (*slots, Slot(0, INFINITY, True)), (*constants, OTHER)
        self.build_on(inner, regression.declaration._replace(slots=slots, constants=constants))
        self.recipe, self.has_covariates, self.needs_moderate_units = (regression, index), True, True
        self.may_have_kinks = inner.has_formula  # the integral smooths those of a built-in family
        self.is_unimodal = regression.hints.is_self_concordant or inner.hints.glm is not None or (
            inner.hints.has_sure_starts and not (inner.hints.has_spikes or inner.may_have_kinks)
        )
        self.hints = ClusterHints(regression.hints, self.n_parameters)

    def lacks_information(self):
        return "a model with clusters"


@cython.final
cdef class MarginalLikelihood(Likelihood):
    """The sample's `statistics` point back here, where the hints find what they work with."""

    cdef Sample plain  # as the regression sees it
    cdef Hints plain_hints
    cdef Marginal marginal
    cdef Integrand integrand
    cdef double* basis
    cdef double* reaches
    cdef double* squares
    cdef DeviationStarts starts
    cdef int last_attempt  # that was one of the regression's own

    def __init__(self, Clustered family, given, Py_ssize_t capacity, Interrupt interrupt):
        Likelihood.__init__(self, family, given, capacity, interrupt)
        cdef Workspace workspace = self.workspace
        cdef Predictors predictors = predictors_of(family.regression)
        design = WorkingDesign(family, predictors, workspace, capacity, [True] * self.size)
        glm = family.regression.hints.glm
        self.integrand = Integrand(family.repeated, family.index, glm, design, workspace, capacity)
        self.marginal = Marginal(Integrator(self.integrand, family.is_unimodal, workspace), workspace)
        self.starts = DeviationStarts(self.marginal)
        self.plain_hints, self.is_sum = family.regression.hints, False
        self.plain.statistics, self.sample.statistics = self.plain_hints.allocate(workspace, capacity), <void*>self
        self.basis, self.reaches = workspace.doubles(self.size * self.size), workspace.doubles(self.size)
        self.squares = workspace.doubles(self.size)

    cdef void reduce(self) noexcept nogil:
        cdef void* statistics = self.plain.statistics
        self.plain = self.sample
        self.plain.statistics = statistics
        self.plain_hints.reduce(&self.plain)
        self.sample.size = self.plain.size
        self.integrand.design.prepare(&self.plain)
        self.integrand.read(&self.plain, self.sample.known[self.family.n_known - 1])
        self.marginal.integrator.forget()
        self.starts.survey()

    cdef void reset_noise(self) noexcept nogil:
        self.magnitude = self.sample.size + QUADRATURE_NOISE / RELATIVE_NOISE

    cdef Shortcut sum_terms(self, const double* point, int order) noexcept nogil:
        self.marginal.put_terms(point, order, self.terms)
        if order > 0:
            self.integrand.design.chain(self.parameters, point, self.terms)
        return IN_STEPS

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        Likelihood.evaluate(self, point, order, out)
        if order > 0 and self.marginal.integrator.has_link and self.parameters.current.reach != NULL:
            self.scale_reaches(self.parameters.current.value[self.size - 1])

    cdef void scale_reaches(self, double deviation) noexcept nogil:
        """Under a large standard deviation, that and not the link gives the predictor its unit."""
        cdef double factor = max(1, deviation / (2 * LINK_REACH))
        for index in range(self.size):
            if self.family.ranges[index] == REAL or index == self.size - 1:
                self.reach[index] = factor * self.reaches[index]

    cdef bint sum_information(self, const double* point) noexcept nogil:
        return False

    cdef void adopt_basis(self, Parameters* parameters) noexcept nogil:
        """Adds the standard deviation to the steps that the regression's hints have just chosen."""
        cdef int last = self.size - 1
        if parameters.basis == NULL or parameters.basis == self.basis:
            return
        memset(self.basis, 0, self.size * self.size * sizeof(double))
        for i in range(last):
            memcpy(self.basis + i * self.size, parameters.basis + i * last, last * sizeof(double))
        memcpy(self.reaches, parameters.reach, last * sizeof(double))
        memcpy(self.squares, parameters.squares, last * sizeof(double))
        self.basis[self.size * self.size - 1] = self.squares[last] = 1
        self.reaches[last] = LINK_REACH if self.marginal.integrator.has_link else INFINITY
        parameters.basis, parameters.reach, parameters.squares = self.basis, self.reaches, self.squares

    cdef double typical_spread(self) noexcept nogil:
        """Of the predictor, roughly."""
        cdef const Sample* typical = self.plain_hints.typical(&self.plain)
        cdef double spread = (typical.high - typical.low) / 4
        return 1 if self.marginal.integrator.has_link or not 0 < spread < INFINITY else spread


cdef inline Sample* plain_of(Sample* sample) noexcept nogil:
    return &(<MarginalLikelihood>sample.statistics).plain


cdef class ClusterHints(Criterion):
    """The regression's, which see all the parameters but the `last`."""

    cdef int last

    def __init__(self, Hints plain, int size):
        Criterion.__init__(self, plain)
        self.last = size - 1
        self.is_self_concordant = isinstance(plain.glm, CanonicalGlm)  # an average of such rows is as smooth

    cdef Likelihood new_likelihood(self, Family family, given, Py_ssize_t capacity, Interrupt interrupt):
        return MarginalLikelihood(family, given, capacity, interrupt)

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return NULL

    cdef bint may_change_peak(self, Sample* sample) noexcept nogil:
        return (<MarginalLikelihood>sample.statistics).starts.may_have_branches

    cdef Sample* typical(self, Sample* sample) noexcept nogil:
        return self.plain.typical(plain_of(sample))

    cdef void prepare(self, Sample* sample, Parameters* parameters) noexcept nogil:
        self.plain.prepare(plain_of(sample), parameters)
        (<MarginalLikelihood>sample.statistics).adopt_basis(parameters)

    cdef void place(self, Sample* sample, const double* values, Parameters* parameters) noexcept nogil:
        self.plain.place(plain_of(sample), values, parameters)
        (<MarginalLikelihood>sample.statistics).adopt_basis(parameters)
        set_if_free(parameters, self.last, FREE, 0)

    cdef bint rival(self, Sample* sample, int number, Parameters* parameters) noexcept nogil:
        self.plain.prepare(plain_of(sample), parameters)
        cdef bint has_rival = self.plain.rival(plain_of(sample), number, parameters)
        (<MarginalLikelihood>sample.statistics).adopt_basis(parameters)
        return has_rival

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """Each of the regression's, and then its first again with each further standard deviation held."""
        cdef void* owner = sample.statistics
        cdef bint is_free = parameters.state[self.last] == FREE
        cdef int further = attempt - (<MarginalLikelihood>owner).last_attempt if attempt > 0 else 0
        if further > ((<MarginalLikelihood>owner).starts.n_further if is_free else 0):
            return NO_MORE_STARTS
        cdef Start start = self.plain.start(plain_of(sample), 0 if further > 0 else attempt, parameters)
        (<MarginalLikelihood>owner).adopt_basis(parameters)
        if further > 0:
            set_if_free(parameters, self.last, HELD, (<MarginalLikelihood>owner).starts.further[further - 1])
            return MORE_STARTS if further < (<MarginalLikelihood>owner).starts.n_further else LAST_START
        (<MarginalLikelihood>owner).last_attempt = attempt + (start == MORE_STARTS or start == GUESS)
        if start == GUESS or start == NO_MAXIMUM or start == NO_MORE_STARTS:
            return start
        if is_free:
            spread = (<MarginalLikelihood>owner).typical_spread()
            parameters.value[self.last] = (<MarginalLikelihood>owner).starts.guess(parameters.value, spread)
        cdef bint has_more = start == MORE_STARTS or (is_free and (<MarginalLikelihood>owner).starts.n_further > 0)
        return MORE_STARTS if has_more else LAST_START

    cdef void note_maximum(self, Sample* sample) noexcept nogil:
        (<MarginalLikelihood>sample.statistics).starts.aim_second_start()

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        """The score vanishes at 0, so Newton's method only comes near it."""
        cdef double deviation = parameters.value[self.last]
        cdef double information = (<MarginalLikelihood>sample.statistics).marginal.information
        if stationary and parameters.state[self.last] == FREE and 0 < deviation * deviation * information < NO_VARIANCE:
            parameters.value[self.last] = 0
            return MOVED
        return NOTHING_FOUND

    cdef void amend_limit(self, Sample* sample, double* record) noexcept nogil:
        """Beside an infinite standard deviation, no finite value of a coefficient makes any difference."""
        cdef const bint* is_on_link = (<MarginalLikelihood>sample.statistics).marginal.is_on_link
        cdef double* estimates = record + <int>ESTIMATES
        cdef int size = self.last + 1
        if estimates[self.last] == INFINITY:
            for i in range(self.last):
                if is_on_link[i] and errors_in(record, size)[i] > 0:
                    estimates[i] = errors_in(record, size)[i] = NAN
                    for j in range(size):
                        covariance_in(record, size)[i * size + j] = covariance_in(record, size)[j * size + i] = NAN


def find_modes(Clustered family not None, bint omit_missing, Batch batch not None, point):
    """For each cluster that has rows: its code, the mode of its effect, and the error that the curvature gives."""
    cdef Py_ssize_t capacity = batch.capacity(family.width, family.n_known, 0, 1)
    cdef Maximizer maximizer = Maximizer(family, point, None, NEWTON, omit_missing, capacity, Interrupt())
    cdef MarginalLikelihood likelihood = maximizer.likelihood
    cdef Integrand integrand = likelihood.integrand
    cdef RawRows raw = batch.rows(0, new_columns(likelihood.workspace, batch.n_known))
    cdef Peak peak
    maximizer.read(&raw)
    integrand.move_to(doubles_of(point, family.n_parameters))
    table = np.empty((integrand.n_clusters, 3))
    cdef double* out = doubles_of(table, table.size)
    with nogil:
        for cluster in range(integrand.n_clusters):
            peak = likelihood.marginal.integrator.highest_peak(cluster)
            out[3 * cluster] = integrand.members[integrand.first].code
            out[3 * cluster + 1] = integrand.deviation * peak.mode + 0
            out[3 * cluster + 2] = integrand.deviation * peak.spread
    return table.T
