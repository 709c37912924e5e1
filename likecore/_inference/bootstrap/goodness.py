"""The test of fit, with each resample refitted and sorted into classes of its own."""

from typing import Any

import numpy as np

from likecore._api.results import Fit
from likecore._base.parallel import Stop
from likecore._data.inputs import Doubles
from likecore._inference.bootstrap.pvalues import Exceedances, count_exceedances
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.significance.batch_goodness import fit_statistics
from likecore._inference.significance.classes import Ranges, classes_for
from likecore._models.distribution import Discrete


def fit_exceedances(
    fit: Fit, observed: float, statistic: str, bins: Any, min_expected: float | None, resampling: Resampling
) -> Exceedances:
    design = Design(fit)
    resampler = Resampler(design)
    if bins is None and _lists_its_classes(fit) and isinstance(classes := classes_for(fit), Ranges):
        bins = classes.cuts

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        refits = design.refit(resampler.draw(rng, count, stop), stop)
        return fit_statistics(refits, statistic, stop, bins, min_expected)[0, :]

    return count_exceedances(observed, simulate, resampler.chunk_size, resampling)


def _lists_its_classes(fit: Fit) -> bool:
    """An open or empty end class shows that the classes were chosen, and did not follow from the counts."""
    sample = fit._records.samples
    if not sample.from_table or sample.weights is None or not isinstance(fit.model, Discrete):
        return False
    return sample.open_ended or not sample.weights[[sample.x.argmin(), sample.x.argmax()]].all()
