"""A user's Python or C function as an objective."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_CheckExact, PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from cpython.time cimport monotonic
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.optimize.ending cimport RAISED, UNBOUNDED, UNDECIDED


cnp.import_array()

ctypedef double (*OfScalar)(double) noexcept nogil
ctypedef double (*OfScalarAndData)(double, void*) noexcept nogil
ctypedef double (*OfVector)(int, double*) noexcept nogil
ctypedef double (*OfVectorAndData)(int, double*, void*) noexcept nogil
ctypedef void (*Filler)(int, double*, double*) noexcept nogil
ctypedef void (*FillerWithData)(int, double*, double*, void*) noexcept nogil

cdef tuple NAMES = ("fun", "jac", "hess")
cdef tuple OF_SCALAR = ("double (double)", "double (double, void *)")
cdef tuple OF_VECTOR = ("double (int, double *)", "double (int, double *, void *)")
cdef tuple FILLERS = ("void (int, double *, double *)", "void (int, double *, double *, void *)")


cdef Compiled unpack(capsule, int order, bint scalar) except *:
    cdef const char* name = PyCapsule_GetName(capsule)
    signature = name.decode().replace("const ", "")
    allowed = FILLERS if order > 0 else OF_SCALAR + OF_VECTOR if scalar else OF_VECTOR
    if signature not in allowed:
        choices = " or ".join(map(repr, allowed))
        raise TypeError(f"a compiled {NAMES[order]} must have the signature {choices}, not {signature!r}")
    return Compiled(
        PyCapsule_GetPointer(capsule, name), PyCapsule_GetContext(capsule),
        signature.endswith("void *)"), signature in OF_SCALAR,
    )


cdef int store(result, int order, Py_ssize_t count, double* out) except -1:
    if any([isinstance(part, np.ma.MaskedArray) for part in (result if isinstance(result, list) else [result])]):
        result = np.ma.array(result, dtype=np.float64).filled(np.nan)  # a masked entry has no value
    array = np.asarray(result)
    if array.dtype.kind not in "biuf" and not (array.dtype.kind == "O" and hasattr(result, "__float__")):
        raise TypeError(f"{NAMES[order]} must return real numbers, not {result!r}")
    if array.size != count:
        raise ValueError(f"{NAMES[order]} must return {count} number{'s' * (count > 1)}, not shape {array.shape}")
    array = np.array(array, dtype=np.float64, order="C").ravel()
    memcpy(out, doubles_of(array, count), count * sizeof(double))
    return 0


@cython.final
cdef class Function(Differenced):
    """Each of `callables` is a Python callable, a capsule named by its C signature, or None."""

    def __init__(self, tuple callables, tuple args, bint scalar, start, low, high):
        cdef int size = len(start)
        self.prepare(doubles_of(start, size), size)
        self.callables, self.args, self.scalar = callables, args, scalar
        self.exact_gradient, self.exact_hessian = callables[1] is not None, callables[2] is not None
        self.argument = self.workspace.doubles(size)
        self.ending, self.furthest, self.deepest = UNDECIDED, INFINITY, -INFINITY
        self.stride = self.countdown = 1
        self.last_look = self.last_poll = monotonic()
        for index in range(3):
            if PyCapsule_CheckExact(callables[index]):
                if args:
                    raise ValueError("args cannot be passed to a compiled function: use LowLevelCallable's user_data")
                self.compiled[index] = unpack(callables[index], index, scalar)
        if low is not None:
            memcpy(self.low, doubles_of(low, size), size * sizeof(double))
            memcpy(self.high, doubles_of(high, size), size * sizeof(double))
        for index in range(size):
            self.locked[index] = self.low[index] == self.high[index]

    cdef double value_at(self, const double* point) noexcept nogil:
        cdef Compiled* c = &self.compiled[0]
        cdef double value = NAN
        cdef double* x
        if self.ending != UNDECIDED:
            return NAN
        for index in range(self.size):
            if not fabs(point[index]) < self.furthest:
                if point[index] == point[index]:
                    self.ending = UNBOUNDED
                return NAN
        self.calls[0] += 1
        if c.address == NULL:
            with gil:
                self.call_python(point, 0, &value)
        else:
            x = self.before_compiled_call(point)
            if c.takes_scalar:
                value = (<OfScalarAndData>c.address)(x[0], c.data) if c.takes_data else (<OfScalar>c.address)(x[0])
            elif c.takes_data:
                value = (<OfVectorAndData>c.address)(self.size, x, c.data)
            else:
                value = (<OfVector>c.address)(self.size, x)
        if value <= self.deepest and self.ending == UNDECIDED:
            self.ending = UNBOUNDED
        return value

    cdef void derivative_at(self, const double* point, int order, double* out) noexcept nogil:
        cdef Compiled* c = &self.compiled[order]
        for index in range(self.size if order == 1 else self.size * self.size):
            out[index] = NAN
        if self.ending != UNDECIDED:
            return
        self.calls[order] += 1
        if c.address == NULL:
            with gil:
                self.call_python(point, order, out)
        elif c.takes_data:
            (<FillerWithData>c.address)(self.size, self.before_compiled_call(point), out, c.data)
        else:
            (<Filler>c.address)(self.size, self.before_compiled_call(point), out)

    cdef object to_python(self, const double* point):
        """A new object each time, which the receiver may keep or change."""
        cdef cnp.npy_intp size = self.size
        if self.scalar:
            return point[0]
        cdef cnp.ndarray array = cnp.PyArray_SimpleNew(1, &size, cnp.NPY_DOUBLE)
        memcpy(cnp.PyArray_DATA(array), point, size * sizeof(double))
        return array

    cdef void call_python(self, const double* point, int order, double* out) noexcept:
        try:
            PyErr_CheckSignals()  # a built-in callable never looks
            function, x = self.callables[order], self.to_python(point)
            result = function(x, *self.args) if self.args else function(x)
            if order == 0 and isinstance(result, float):
                out[0] = result
            else:
                store(result, order, 1 if order == 0 else self.size if order == 1 else self.size * self.size, out)
        except BaseException as error:
            self.fail(error)

    cdef void fail(self, error) noexcept:
        """Keeps an exception for the driver to raise once the minimiser has unwound."""
        self.error, self.ending = error, RAISED

    cdef double* before_compiled_call(self, const double* point) noexcept nogil:
        """Looks for Ctrl-C now and then, and returns a copy of the point for the function to do as it likes with."""
        self.countdown -= 1
        if self.countdown == 0:  # the clock costs more than a cheap function does
            now = monotonic()
            self.stride = self.countdown = min(2 * self.stride, 32) if now - self.last_look < 1e-3 else 1
            self.last_look = now
            if now - self.last_poll > 0.05:
                self.last_poll = now
                with gil:
                    self.poll_signals()
        return <double*>memcpy(self.argument, point, self.size * sizeof(double))

    cdef void poll_signals(self) noexcept:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.fail(error)
