"""Draws samples whose clusters each get a new effect."""

import numpy as np

from likecore._base.parallel import Stop
from likecore._engine.drawing.sources import WORK_PER_CHUNK, source_of, spelled_out
from likecore._engine.samples import Samples
from likecore._models.covariates.fitted_rows import with_fitted_rows
from likecore._models.covariates.parts import CLUSTER
from likecore._models.covariates.random_intercept import random_intercept_of, with_effects
from likecore._models.covariates.regression import columns_of, rows_of
from likecore._models.model import Model, constants_of, known_columns


class ClusterSource:
    """`truth` has a random intercept, a value for every parameter, and the columns of its `nobs` rows."""

    def __init__(self, truth: Model, nobs: int) -> None:
        intercept = random_intercept_of(truth)
        assert intercept is not None
        known = known_columns(truth, constants_of(truth), None) | dict(columns_of(truth))
        self._known = {label: np.broadcast_to(values, nobs) for label, values in known.items()}
        self._truth, self._nobs, self._deviation = truth, nobs, truth.parameters[intercept.deviation]
        self._places = np.unique(self._known[CLUSTER], return_inverse=True)[1]
        self.chunk_size = max(WORK_PER_CHUNK // nobs, 1)

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Samples:
        """All the samples are drawn as one long one."""
        effects = rng.normal(0, self._deviation, (count, self._places.max() + 1))[:, self._places]
        long = with_fitted_rows(self._truth, {label: np.tile(values, count) for label, values in self._known.items()})
        drawn = source_of(rows_of(with_effects(long, effects.ravel())), count * self._nobs).draw(rng, 1, stop)
        x = drawn.x if drawn.weights is None else spelled_out(drawn, rng)
        return drawn._replace(x=x.reshape(count, self._nobs, *drawn.event_shape), weights=None, known={})
