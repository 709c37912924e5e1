"""The methods of `Fit` that describe rows, fitted or new."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Generic, Literal, cast, overload

from likecore._api.estimates import Family
from likecore._api.predicting import IntervalKind, interval_table, mean_table, row_labels, rows_to_predict
from likecore._base.checks import require_choice
from likecore._base.frozen import computed_once
from likecore._base.types import Data, Doubles, Frame, Value
from likecore._engine.messages import require_estimates
from likecore._engine.records import Records
from likecore._inference.prediction import clusters
from likecore._inference.prediction.levels import predict_level_distribution
from likecore._inference.prediction.means import predict_distribution
from likecore._models.categorical import levels_of
from likecore._models.composed.mixture import components_of
from likecore._models.covariates.fitted_rows import with_fitted_rows
from likecore._models.covariates.regression import rows_of
from likecore._models.kinds import Composed
from likecore._models.model import Model, model_at

if TYPE_CHECKING:
    import pandas as pd


class FitPredictions(Generic[Family]):
    _records: Records

    @computed_once
    def distribution(self) -> Family:
        """The model with the estimates filled in. With covariates, its parameters are arrays over the complete rows.

        An unidentified parameter, which has no effect, is arbitrary. A random intercept is at each cluster's mode.
        """
        return cast("Family", self._fitted_rows())

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["mean"] = "mean",
        marginal: bool = False,
    ) -> Value: ...

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["distribution"],
    ) -> Family: ...

    @overload
    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        interval: IntervalKind,
        level: float = 0.95,
    ) -> "pd.DataFrame": ...

    def predict(
        self,
        data: Frame = None,
        *,
        predictors: Mapping[str, Data] | None = None,
        offset: Data = None,
        exposure: Data = None,
        trials: Data = None,
        kind: Literal["mean", "distribution"] = "mean",
        interval: IntervalKind | None = None,
        level: float = 0.95,
        marginal: bool = False,
    ) -> "Value | Model | pd.DataFrame":
        """Predict each row of new data, or with no arguments each fitted row.

        Parameters
        ----------
        data : data frame, mapping or series, optional
            Has the formulas' variables. Categories and transforms are those of the fit. A series, or a mapping
            of single values, is one row.
        predictors : mapping, optional
            A new design matrix for each parameter that was fitted with one.
        offset, exposure : array_like or str, optional
            By default the column of `data` that the fit used. If the fit was given an array, one is required:
            ``exposure=1`` or ``offset=0`` predicts per unit.
        trials : array_like or str, optional
            In place of the model's own. ``trials=1`` predicts a binomial's probability.
        kind : {"mean", "distribution"}
            Each row's mean, or one distribution whose parameters are arrays over the rows.
            Where the data do not determine a row, its mean is NaN and its distribution is refused.
            For a response with levels, the mean is a frame of each level's probability.
        interval : {"confidence", "prediction"}, optional
            Gives a frame of each mean as ``estimate``, with ``low`` and ``high``: its profile interval, or for a robust
            fit Wald's; or the central range of the fitted distribution, which leaves out the estimates' errors.
        level : float
            Of the interval.
        marginal : bool
            With a random intercept, whether to average the mean over it. Otherwise a row has the effect of the
            cluster that it names, or 0 if that is not one of the fit's.

        Examples
        --------
        >>> fit = lc.fit(lc.Poisson(), [2, 9], exposure=[1, 4.5])
        >>> fit.predict(exposure=[10, 20]).round(6)
        array([20., 40.])
        """
        require_choice(kind, ("mean", "distribution"), "kind")
        records = self._records
        model = rows_to_predict(records, data, predictors, offset, exposure, trials)
        if (interval is not None) + (kind != "mean") + marginal > 1:
            raise ValueError("give only one of interval=, kind='distribution' and marginal=True")
        index = row_labels(records, data, predictors, offset, exposure)
        if marginal:
            return clusters.average(records, model, partial(mean_table, index=index))
        clusters.require_interval(model, interval)
        model = clusters.given_effects(records, model)
        if interval is not None:
            return interval_table(records, model, index, interval, level)
        if kind == "mean":
            return mean_table(records, model, index)
        return (predict_level_distribution if levels_of(model) else predict_distribution)(records, model)

    def random_effects(self) -> "pd.DataFrame":
        """Each cluster's random intercept, on the link's scale: its ``mode`` and ``se``, given the estimates.

        Examples
        --------
        >>> data = {"y": [1, 2, 3, 7, 8, 9], "pen": list("aaabbb")}
        >>> lc.fit(lc.Normal(), "y ~ 1 + (1 | pen)", data=data).random_effects().round(3).reset_index()
          pen   mode     se
        0   a -2.889  0.567
        1   b  2.889  0.567
        """
        return clusters.random_effects(self._records)

    def membership(self) -> Doubles:
        """For a mixture, the probability that each row of the data came from each component.

        Examples
        --------
        >>> model = lc.Mixture([lc.Poisson(), lc.Poisson()])
        >>> lc.fit(model, [1, 2, 30, 33]).membership().round(3).tolist()
        [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
        """
        if not components_of(self._records.model):
            raise TypeError(f"only a mixture has membership probabilities, not {self._records.model!r}")
        mixture, sample = self._fitted_rows(), self._records.samples
        shares: Doubles = mixture.membership(sample.x)
        if sample.open_ended:
            tails = mixture.weights * [part.sf(sample.x[-1] - 1) for part in mixture.components]
            shares[-1] = tails / tails.sum()
        return shares

    def _fitted_rows(self) -> Composed:
        require_estimates(self._records, "distribution")
        records = self._records
        model = with_fitted_rows(model_at(records.model, records.layout, records.point), records.samples.constants())
        return rows_of(clusters.given_effects(records, model))
