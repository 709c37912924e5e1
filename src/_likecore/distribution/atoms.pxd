"""A probability at 0 beside a density. There the `log_density` is the logarithm of that probability."""

from _likecore.model.interface cimport Family


cdef inline bint has_atom(Family family) noexcept nogil:
    """A formula that branches on x may have atoms too, but they are not known, and none can be added to it."""
    if family.inner is not None and family.inner.may_have_atoms:
        return has_atom(family.inner)
    return family.may_have_atoms and (family.inner is not None or not family.has_formula)


cdef inline double open_end(Family family, double least) noexcept nogil:
    """For a density: the end above which lie all the values from `least` on."""
    return -5e-324 if least == 0 and has_atom(family) else least
