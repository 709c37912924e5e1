"""The kernels of numerics/lanes, for the instruction set in use."""

from _likecore.numerics.simd import active

lane_kernels = likecore_lanes(active.encode())
