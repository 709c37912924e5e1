"""In a checkout this package comes from the source folder, while the core comes from the last build."""

INTERFACE = 5
_CURE = "run `make install` or `pip install .` in the repository root"

try:
    import _likecore
except ModuleNotFoundError as error:
    raise ImportError(f"likecore's compiled core is not installed: {_CURE}") from error
if _likecore.INTERFACE != INTERFACE:
    raise ImportError(f"likecore's compiled core was built from another version: {_CURE}")


def simd() -> str:
    """Name the vector kernels in use.

    The best that the processor supports are chosen at import, unless the environment
    variable ``LIKECORE_SIMD`` names others.

    Returns
    -------
    {"avx512", "avx2", "baseline"}

    Examples
    --------
    >>> lc.simd() in ("avx512", "avx2", "baseline")
    True
    """
    from _likecore.numerics.simd import active

    return active
