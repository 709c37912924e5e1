"""The test of fit, with each resample refitted and sorted into classes of its own."""

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.classes import Binning, WholeNumbers, frequencies_of
from likecore._inference.significance.goodness import fit_statistics, observed_statistic
from likecore._inference.significance.result import TestResult
from likecore._models.covariates.regression import varying_parts


def bootstrap_test_of_fit(
    likelihood: SampleLikelihood, statistic: str, binning: Binning, resampling: Resampling
) -> TestResult[float]:
    records, counts = likelihood.records, frequencies_of(likelihood, binning)
    name, value, df = observed_statistic(records, counts, statistic, len(counts.observed))
    resampler = Resampler(Design(records))
    if isinstance(counts.classes, WholeNumbers) and _lists_its_classes(records):
        binning = binning._replace(bins=counts.classes.cuts)

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        return fit_statistics(resampler.refits(rng, count, stop), statistic, binning, stop)[0]

    return count_exceedances(value, simulate, resampler.chunk_size, resampling).result(name, value, df)


def _lists_its_classes(records: Records) -> bool:
    """An open or empty end class shows that the classes were chosen, and did not follow from the counts."""
    sample = records.samples
    if not sample.from_table or sample.weights is None or varying_parts(records.model):
        return False
    return sample.open_ended or not sample.weights[[sample.x.argmin(), sample.x.argmax()]].all()
