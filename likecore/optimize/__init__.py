"""Minimisers for any function, which report success only at a minimum that they have checked.

Each can also be passed as ``method=`` to `scipy.optimize.minimize`, or for `brent` to
`scipy.optimize.minimize_scalar`.

Examples
--------
>>> lc.optimize.bfgs(lambda v: (v[0] - 1) ** 2 + (v[1] - v[0] - 2) ** 2, [0, 0]).x.round(6)
array([1., 3.])
"""

from likecore.optimize.methods import bfgs, brent, nelder_mead, newton

__all__ = ["bfgs", "brent", "nelder_mead", "newton"]
