"""Resamples of a fit that has a random intercept, in which whole clusters are drawn."""

import numpy as np

from likecore._base.parallel import Stop
from likecore._engine.drawing.sources import WORK_PER_CHUNK
from likecore._engine.records import Records
from likecore._inference.bootstrap.refits import Refitter, whole_weights
from likecore._inference.checking.observations import used_rows
from likecore._models.covariates.parts import CLUSTER


class ClusterResampler:
    """Draws the fit's own clusters with replacement. One that is drawn twice counts as two."""

    def __init__(self, fit: Records) -> None:
        whole_weights(fit)
        sample = used_rows(fit.samples)._replace(omit_missing=False)
        codes = np.broadcast_to(sample.known[CLUSTER], sample.rows)
        self._sample, self._refitter = sample, Refitter(fit, sample.constants())
        self._order, self._sizes = np.argsort(codes, kind="stable"), np.unique(codes, return_counts=True)[1]
        if len(self._sizes) < 2:
            raise ValueError("resample='cases' draws clusters, and there is only one")
        self.chunk_size = max(WORK_PER_CHUNK // fit.model.specification.row_cost // sample.rows, 1)

    def refits(self, rng: np.random.Generator, count: int, stop: Stop) -> Records:
        clusters = len(self._sizes)
        drawn = rng.integers(clusters, size=count * clusters)
        sizes, starts = self._sizes[drawn], (self._sizes.cumsum() - self._sizes)[drawn]
        ends = sizes.cumsum()
        rows = self._order[np.arange(ends[-1]) + (starts - (ends - sizes)).repeat(sizes)]
        samples = self._sample.select(lambda array, event_ndim=0: array[rows] if array.ndim else array)
        known = samples.known | {CLUSTER: np.arange(len(drawn), dtype=np.float64).repeat(sizes)}
        offsets = np.append(0, ends[clusters - 1 :: clusters]).astype(np.int64)
        return self._refitter.refit(samples._replace(known=known, offsets=offsets), stop)
