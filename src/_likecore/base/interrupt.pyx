cdef class Interrupt:
    """Lets the main thread ask chunks to give up. What they then return is incomplete."""

    def request(self):
        self.requested = True

    cdef void fail(self, error) noexcept:
        """Stops the work because a user's Python function raised."""
        self.requested, self.failure = True, error

    cdef int raise_failure(self) except -1:
        error = self.failure
        if error is not None:
            raise error
        return 0

    cdef void clear(self) noexcept:
        """Forgets a failure. A request stands."""
        if self.failure is not None:
            self.requested, self.failure = False, None
