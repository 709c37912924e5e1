cdef class Interrupt:
    """Lets the main thread ask chunks to give up. What they then return is incomplete."""

    def request(self):
        self.requested = True
