"""Minimises a user's function: runs a method, inspects where it stops, and restarts it from anything lower."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.optimize.bfgs cimport Bfgs
from _likecore.optimize.brent cimport Brent
from _likecore.optimize.differences cimport Stencil, size_of
from _likecore.optimize.ending cimport (
    CALLED_OFF, MINIMUM, OUT_OF_ITERATIONS, RAISED, SETTLED, STALLED, UNDECIDED, Ending,
)
from _likecore.optimize.function cimport Function
from _likecore.optimize.inspection cimport Inspection
from _likecore.optimize.monitor cimport Monitor
from _likecore.optimize.nelder_mead cimport NelderMead
from _likecore.optimize.newton cimport Newton
from _likecore.optimize.objective cimport Expansion


cdef enum:
    MOST_ROUNDS = 30
    STRICT_ROUNDS = 4
    MOST_IDLE = 4

cdef double RUNAWAY = 1e60  # times the start, and well short of where a cube would overflow


cdef array_of(const double* values, tuple shape):
    array = np.empty(shape)
    memcpy(doubles_of(array, array.size), values, array.nbytes)
    return array


@cython.final
cdef class Run(Monitor):
    cdef Function function
    cdef Inspection inspection
    cdef Newton newton  # only one of the methods is not None
    cdef Bfgs bfgs
    cdef NelderMead simplex
    cdef Brent brent
    cdef object callback
    cdef dict trace
    cdef int size, idle
    cdef Py_ssize_t iterations, most_iterations
    cdef double tolerance, first_step
    cdef double least_change  # in the value, for which Newton's method goes on
    cdef double* point  # the method's own
    cdef double* reached  # the last point that the method reported
    cdef double value

    cdef Ending solve(self) noexcept nogil:
        cdef Ending ending
        for attempt in range(MOST_ROUNDS):
            self.descend(attempt)
            if self.function.ending != UNDECIDED:
                break
            # A value near 0 hides the size of its terms. Restarts that gain only their rounding must end.
            if attempt >= STRICT_ROUNDS:
                self.function.magnitude = 1e-3 * min(self.inspection.start_value - self.value, 1)
            ending = self.inspection.judge(self.reached, self.value)
            if ending == MINIMUM and self.uses_gradient() and self.inspection.is_on_kink():
                ending = STALLED
            if self.function.ending != UNDECIDED:
                break
            if ending != UNDECIDED:
                return ending
            memcpy(self.point, self.inspection.lower, self.size * sizeof(double))
        return STALLED if self.function.ending == UNDECIDED else self.function.ending

    cdef inline bint uses_gradient(self) noexcept nogil:
        return self.newton is not None or self.bfgs is not None

    cdef inline double scale(self, const double* point, int index) noexcept nogil:
        return size_of(self.function, point, index) * self.inspection.zoom[index]

    cdef void descend(self, int attempt) noexcept nogil:
        cdef Stencil* stencil
        self.idle = -1
        # Newton's and BFGS's own tests are in units of the value, which mean nothing here: `proceed` stops them.
        if self.newton is not None:
            self.newton.minimize(self.point, 0, 0)
        elif self.brent is not None:
            self.brent.spread[0] = self.first_step if attempt == 0 else self.scale(self.point, 0)
            self.brent.minimize(self.point, self.tolerance / 10)
        else:
            self.function.survey(self.point, self.function.value_at(self.point))
            for i in range(self.size):
                stencil, scale = self.function.stencils + i, self.scale(self.point, i)
                # A coordinate that had to be differenced over more than its size is larger than it looks.
                if fabs(stencil.step) > size_of(self.function, self.point, i) / 4096:
                    scale = min(4096 * fabs(stencil.step), self.function.high[i] - self.function.low[i])
                if self.bfgs is not None:
                    curvature = max(fabs(stencil.curvature), fabs(stencil.slope) / scale)
                    self.bfgs.spread[i] = 1 / sqrt(curvature) if 0 < curvature < INFINITY else scale
                else:  # varied, so that a restart does not collapse as the last simplex did
                    self.simplex.spread[i] = scale / (4 << 2 * (attempt % 4))
            if self.bfgs is not None:
                self.bfgs.minimize(self.point, 0)
            else:
                self.simplex.minimize(self.point, self.tolerance / 2)

    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil:
        cdef bint moved = False
        if self.function.ending != UNDECIDED:
            return False
        # The first point follows no step, and near a saddle a small change says nothing.
        if self.newton is not None and self.idle >= 0 and self.newton.definite:
            if fabs(here.value - self.value) < self.least_change:
                self.function.ending = SETTLED
        if self.uses_gradient():
            for i in range(self.size):
                moved |= fabs(point[i] - self.reached[i]) > self.tolerance / 10 * self.scale(point, i)
                self.function.reach[i] = 10 * max(fabs(point[i]), 1)
            self.idle = 0 if moved and here.value < self.value else self.idle + 1
        memcpy(self.reached, point, self.size * sizeof(double))
        self.value = here.value
        self.iterations += 1
        if self.trace is not None or self.callback is not None:
            with gil:
                self.publish(here)
        if self.iterations == self.most_iterations and self.function.ending == UNDECIDED:
            self.function.ending = OUT_OF_ITERATIONS
        return self.function.ending == UNDECIDED and self.idle < MOST_IDLE

    cdef void publish(self, const Expansion* here) noexcept:
        try:
            if self.trace is not None:
                self.record(here)
            if self.callback is not None and self.iterations > 0:
                self.callback(self.function.to_python(self.reached), self.value)
        except StopIteration:
            self.function.ending = CALLED_OFF
        except BaseException as error:
            self.function.fail(error)

    cdef record(self, const Expansion* here):
        cdef int size = self.size
        row = {"path": self.function.to_python(self.reached), "path_values": here.value}
        if self.uses_gradient():
            row["gradients"] = array_of(here.gradient, (size,))
        if self.newton is not None:
            row["hessians"] = array_of(here.hessian, (size, size))
        if self.simplex is not None:
            row["simplexes"] = vertices = np.empty((self.simplex.vertices, size))
            for index in range(self.simplex.vertices):
                self.simplex.locate(index, doubles_of(vertices, vertices.size) + index * size)
        for name, entry in row.items():
            self.trace.setdefault(name, []).append(entry)

    cdef adopt(self, str method):
        if method == "newton":
            self.newton = Newton(self.function)
            self.newton.monitor = self
        elif method == "bfgs":
            self.bfgs = Bfgs(self.function)
            self.bfgs.monitor = self
        elif method == "nelder_mead":
            self.simplex = NelderMead(self.function)
            self.simplex.monitor = self
        else:
            self.brent = Brent(self.function)
            self.brent.monitor = self

    cdef begin(self, const double* start):
        cdef double largest = 1
        self.point = self.function.workspace.doubles(self.size)
        self.reached = self.function.workspace.doubles(self.size)
        for index in range(self.size):
            self.point[index] = self.reached[index] = start[index]
            largest = max(largest, fabs(start[index]))
        self.iterations, self.value = -1, self.function.value_at(start)
        if not fabs(self.value) < INFINITY and self.function.ending != RAISED:
            raise ValueError(f"fun is {self.value} at the start, {self.function.to_python(start)}: it must be finite")
        self.inspection.start, self.inspection.start_value = start, self.value
        self.function.furthest, self.function.deepest = RUNAWAY * largest, -RUNAWAY * max(fabs(self.value), 1)

    cdef dict report(self, Ending ending, bint hessian):
        cdef Function function = self.function
        cdef Expansion* last = &self.inspection.here
        result = {"x": function.to_python(self.reached), "fun": self.value, "status": <int>ending}
        if ending != RAISED and (hessian or self.uses_gradient()):
            function.ending = UNDECIDED
            function.evaluate(self.reached, 2 if hessian else 1, last)
            result["jac"] = function.to_python(last.gradient)
            if hessian:
                result["hess"] = last.hessian[0] if function.scalar else array_of(last.hessian, (self.size, self.size))
        if function.ending == RAISED:
            raise function.error
        result["nit"] = max(self.iterations, 0)
        result["nfev"], result["njev"], result["nhev"] = function.calls[0], function.calls[1], function.calls[2]
        if self.trace is not None:
            result.update({name: np.array(rows) for name, rows in self.trace.items()})
        return result


def minimize(
    str method, tuple callables, tuple args, start, low, high, double first_step, double tolerance,
    Py_ssize_t most_iterations, callback, bint trace, bint hessian, double least_change,
):
    """The fields of a result. `start` is within the bounds; `first_step` is for Brent's method."""
    cdef Run run = Run()
    cdef Ending ending
    run.function = Function(callables, args, method == "brent", start, low, high)
    run.inspection = Inspection(run.function, tolerance)
    run.size, run.first_step, run.tolerance, run.most_iterations = len(start), first_step, tolerance, most_iterations
    run.least_change = least_change
    run.callback, run.trace = callback, {"path": [], "path_values": []} if trace else None
    try:
        run.adopt(method)
        run.begin(doubles_of(start, run.size))
        if run.function.compiled[0].address == NULL:  # handing the GIL back and forth would cost more than a call
            ending = run.solve()
        else:
            with nogil:
                ending = run.solve()
        return run.report(ending, hessian)
    finally:  # these refer back to the run
        run.newton = run.bfgs = run.simplex = run.brent = run.function.error = None
