"""A few counts, with weights, that stand in for a whole run of them in the sum of a smooth function.

They are the counts nearest to Gauss and Legendre's nodes. The weights make the sum of a polynomial exact up to
degree 11, and the nodes make it nearly so up to degree 23.
"""

from libc.math cimport floor


cdef enum:
    PANEL_NODES = 12
    HALF = 6
    NARROWEST = 16  # a run that is worth thinning


cdef struct Panel:
    double width
    double offsets[PANEL_NODES]  # from the run's first count
    double weights[PANEL_NODES]


cdef inline void put_even_moments(double width, double* moments) noexcept nogil:
    """Of the midpoints of `width` cells that tile -1 to 1. The cells' own moments add up to the uniform law's."""
    for k in range(HALF):
        moments[k], term = 1.0 / (2 * k + 1), 1.0
        for j in range(k):
            term *= (2 * (k - j)) * (2 * (k - j) - 1) / ((2 * j + 2) * (2 * j + 3) * width * width)
            moments[k] -= term * moments[k - 1 - j]


cdef inline void match_moments(const double* nodes, double* values) noexcept nogil:
    """Turns moments into the nodes' shares, by Bjorck and Pereyra's solution of a Vandermonde system."""
    for k in range(HALF - 1):
        for i in range(HALF - 1, k, -1):
            values[i] -= nodes[k] * values[i - 1]
    for k in range(HALF - 2, -1, -1):
        for i in range(k + 1, HALF):
            values[i] /= nodes[i] - nodes[i - k - 1]
        for i in range(k, HALF - 1):
            values[i] -= values[i + 1]


cdef inline void lay_panel(double most_width, Panel* panel) noexcept nogil:
    """If there is no room for a wider one, it has every count."""
    cdef double[HALF] places = [0.00921968, 0.04794137, 0.11504866, 0.20634102, 0.31608425, 0.43738330]
    cdef double squares[HALF]
    cdef double shares[HALF]
    cdef double width = floor(most_width), offset = -1
    if not width >= NARROWEST:
        panel.width = PANEL_NODES
        for node in range(PANEL_NODES):
            panel.offsets[node], panel.weights[node] = node, 1
        return
    panel.width = width
    for node in range(HALF):
        offset = max(floor(places[node] * width), offset + 1)
        panel.offsets[node], panel.offsets[PANEL_NODES - 1 - node] = offset, width - 1 - offset
        squares[node] = (1 - (2 * offset + 1) / width) ** 2
    put_even_moments(width, shares)
    match_moments(squares, shares)
    for node in range(HALF):
        panel.weights[node] = panel.weights[PANEL_NODES - 1 - node] = shares[node] * width / 2
