from _likecore.model.interface cimport State


cdef struct Design:
    # The orthogonal columns of all the parts, along which steps run. They are the user's columns @ `basis`.
    int size
    bint is_prepared, is_collinear
    Py_ssize_t edition  # counts the times that it has been prepared
    double least_share  # of a column's squared length that the earlier ones leave
    bint is_shared  # by all the samples of a batch, so the next one need not prepare it again
    State* states  # for which `basis` was made
    double* basis
    double* squares  # of each orthogonal column
    double* reach
    double* constants  # the value of a user's column that has only one; or else 0
    bint* is_empty  # the user's column is all zeros
    double* residual  # for each row
    double* room  # for a square matrix and three vectors
    # Sums run over working columns. Those of a small design are the orthogonal ones.
    const double** starts  # of each working column, or NULL if it is coded
    double* columns  # those that are not the user's own, each in the place of that among the known constants
    # A large design keeps the user's columns where it can, and the orthogonal ones are working @ (1 + mixing).
    bint is_mixed
    double* mixing  # strictly triangular in `order`
    int* order  # in which each part's columns were made orthogonal
    void* gram  # for that work
