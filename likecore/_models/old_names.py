# mypy: ignore-errors
"""The former private names, until their users have switched."""

import numpy as np

from likecore._models import cells
from likecore._models import distribution as D
from likecore._models import model as M
from likecore._models.composed.mixture import as_fitted
from likecore._models.covariates import regression as R
from likecore._models.custom.reparameterized import Labelled
from likecore._models.layout import Layout


def _explain_failure(self, samples):
    if R.varying_parts(self) and samples.offsets is None:
        usable = ~samples.incomplete() & (True if samples.weights is None else samples.weights > 0)
        if usable.any():
            R.require_identified(self, samples.known, np.atleast_2d(usable).any(axis=0))


for name, value in {
    "_parameters": property(lambda s: s.specification.domains),
    "_constants": property(lambda s: s.specification.constant_names),
    "_name": property(lambda s: s.specification.name),
    "_row_cost": property(lambda s: s.specification.row_cost),
    "_no_mle": property(lambda s: s.specification.no_mle),
    "_default_start": property(lambda s: s.specification.start),
    "_event_ndim": property(lambda s: s.specification.support.ndim),
    "_counts_trials": property(lambda s: s.specification.support.counts_trials),
    "_family": property(lambda s: s.specification.is_built_in or None),
    "_check": lambda s, name, value: s.specification.check(name, value),
    "_require_tails": lambda s, purpose: s.specification.require_tails(purpose),
    "_draws_natively": lambda s: s.specification.draws_natively,
    "_log_constants": lambda s, x, known: s.specification.log_constants(x, known),
    "_has_regular_edge": lambda s, name, value: value in s.specification.parameter(name).regular_edges,
    "_as_row": lambda s, x: cells.as_row(s.specification, x),
    "_sufficient_statistics": M.sufficient_statistics,
    "_event_shape": M.event_shape_of,
    "_layout": lambda s, event_shape=(): M.layout_of(s, event_shape),
    "_observed_layout": M.observed_layout,
    "_at": M.model_at,
    "_as_fitted": as_fitted,
    "_known_columns": M.known_columns,
    "_with_known": R.distribution_given,
    "_with_columns": R.with_columns,
    "_require_full_rank": R.require_identified,
    "_explain_failure": _explain_failure,
    "_expected_information": D.expected_information,
    "_can_draw": D.can_draw,
    "_as_variates": D.as_variates,
    "_python_sampler": property(
        lambda s: None if s.specification.draws_natively else lambda rng, size: D.draw(s, rng, size)
    ),
}.items():
    setattr(M.Model, name, value)
D.Distribution._arguments.__defaults__ = (None,)
Labelled._extras = property(lambda s: s.specification.support)
Layout._free_groups = property(lambda s: s.free_groups)
