"""Draws a fit's own rows with replacement, and fits its model to them."""

import numpy as np

from likecore._base.parallel import Stop
from likecore._engine.drawing.sources import WORK_PER_CHUNK
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._engine.scheduling import ROWS_PER_FIT
from likecore._inference.bootstrap.refits import Refitter, whole_weights
from likecore._inference.checking.observations import used_rows


class CaseResampler:
    """A resample is a new weight for each row, so that a table of any total costs only its classes.

    A robust fit's clusters are drawn whole.
    """

    def __init__(self, fit: Records) -> None:
        if fit.ran_off or not fit.has_supremum:  # on a ridge or a plateau, the other coefficients can be resampled
            require_estimates(fit, "estimates to resample")
        self._weights = whole_weights(fit)
        self._sample = used_rows(fit.samples)._replace(open_ended=fit.samples.has_open_class, omit_missing=False)
        self._refitter = Refitter(fit, self._sample.constants())
        if self._weights.sum() < 2:
            raise ValueError(
                "resample='cases' draws rows, and there is only one; give each trial a row, or leave out resample="
            )
        codes = fit.sandwich.codes if fit.sandwich else None
        self._clusters = None if codes is None else np.unique(codes[fit.samples.used()], return_inverse=True)[1]
        # An untraced function may give only the sum of its log-densities, which cannot be weighted.
        self._repeats_rows = fit.model.specification.opaque and self._sample.weights is None
        by_time = WORK_PER_CHUNK // fit.model.specification.row_cost // (len(self._weights) + ROWS_PER_FIT)
        self.chunk_size = max(min(by_time, WORK_PER_CHUNK // fit.layout.record_width), 1)

    def refits(self, rng: np.random.Generator, count: int, stop: Stop) -> Records:
        if self._clusters is not None:
            clusters = self._clusters.max() + 1
            draws = rng.multinomial(clusters, np.full(clusters, 1 / clusters), count)
            weights = draws.take(self._clusters, axis=1) * self._weights
            return self._refitter.refit(self._sample._replace(weights=weights), stop)
        total = self._weights.sum()
        draws = rng.multinomial(int(total), self._weights / total, count)
        if self._repeats_rows:
            rows = np.tile(np.arange(len(self._weights)), count).repeat(draws.ravel()).reshape(count, -1)
            samples = self._sample.select(lambda array, event_ndim=0: array[rows] if array.ndim else array)
        else:
            samples = self._sample._replace(weights=draws.astype(np.float64))
        return self._refitter.refit(samples, stop)
