from _likecore.fitting.climb cimport Climber
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.limit cimport Limit
from _likecore.model.interface cimport Reason


cdef void write_end(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil
cdef void write_spread(Climber climber, Reason reason, bint closed_form, double* record) noexcept nogil
cdef void put_edge_errors(Climber climber, double* errors) noexcept nogil
cdef void close_record(Likelihood likelihood, Reason reason, double* record) noexcept nogil
cdef void withdraw_unproved(Likelihood likelihood, Reason reason, double* record, double* room) noexcept nogil
cdef void blank_ridges(Likelihood likelihood, double* record) noexcept nogil
cdef void divide_weights(double* record, int size, double factor) noexcept nogil
