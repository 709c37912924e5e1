"""From NumPy arrays to checked pointers. The caller keeps the arrays alive."""

cimport numpy as cnp

from _likecore.base.columns cimport new_columns


cnp.import_array()


cdef View view_of(array, bint allow_integers) except *:
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    cdef bint integers = cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(checked), cnp.NPY_INT64)
    cdef int axes = cnp.PyArray_NDIM(checked)
    if not (cnp.PyArray_TYPE(checked) == cnp.NPY_DOUBLE or (integers and allow_integers)):
        raise TypeError(f"the core cannot read {array.dtype}")
    if axes > 2 or not cnp.PyArray_ISCARRAY_RO(checked):
        raise TypeError("the core needs an aligned, native, C-contiguous array of at most two axes")
    return View(
        cnp.PyArray_DATA(checked),
        cnp.PyArray_DIM(checked, 0) if axes == 2 else 1,
        cnp.PyArray_DIM(checked, axes - 1) if axes > 0 else 1,
        integers,
    )


cdef double* doubles_of(array, Py_ssize_t size) except NULL:
    cdef View view = view_of(array, False)
    if view.height * view.width != size:
        raise ValueError(f"the core expected {size} values, not {view.height * view.width}")
    return <double*>view.data


cdef Column* columns_of(Workspace workspace, arrays, int count, Py_ssize_t rows) except NULL:
    """Each array has one value, or one for each row."""
    cdef Column* columns = new_columns(workspace, count)
    for index in range(count):
        columns[index].stride = arrays[index].size != 1
        columns[index].data = doubles_of(arrays[index], rows if columns[index].stride else 1)
    return columns
