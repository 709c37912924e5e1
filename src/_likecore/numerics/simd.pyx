"""Chooses the vector kernels, once, at import."""

import os


cdef extern from "kernels.h":
    const Kernels* likecore_kernels(const char* name)


supported = tuple(name for name in ("avx512", "avx2", "baseline") if likecore_kernels(name.encode()) != NULL)
active = os.environ.get("LIKECORE_SIMD", "").strip().lower() or supported[0]
if active not in supported:
    raise ImportError(f"LIKECORE_SIMD is {active!r}, but this processor supports only: {', '.join(supported)}")
kernels = likecore_kernels(active.encode())
