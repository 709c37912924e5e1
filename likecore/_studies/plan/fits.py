"""A model to be fitted in a sweep, with the options that are its own."""

from dataclasses import KW_ONLY, dataclass, fields

from likecore._base.checks import require_choice
from likecore._base.types import Data
from likecore._engine.shorthands import spelt_out
from likecore._models.covariates.building import by_parameter
from likecore._models.covariates.links import read_links
from likecore._models.covariates.regression import require_family
from likecore._models.identity import Description, describe
from likecore._models.model import Model, require_model
from likecore._models.penalties import PENALTIES, Penalty


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A model for the `fit` of a `sweep`, with options of its own. It sees the same samples as the others.

    Parameters
    ----------
    model : Model
    predictors, links : str or mapping, optional
        As for `fit`. By default the sweep's; ``{}`` is for none, or for the usual links.
    penalty : {"firth", "cox-reid"}, optional
        As for `fit`.
    robust : bool or str
        Whether its errors are the sandwich's, as from `Fit.robust`. Its intervals and tests are then Wald's.
        A string names the column of the design whose values are the clusters.

    Examples
    --------
    >>> grid = {"mu.Intercept": 0, "mu.arm": 1, "mu.age": 3, "sigma": 1, "n": 100}
    >>> fits = {"adjusted": lc.Normal(), "crude": lc.Analysis(lc.Normal(), predictors="~ arm")}
    >>> design = {"predictors": "~ arm + age", "data": {"arm": [0, 1], "age": lc.Normal(0, 1)}}
    >>> summary = lc.sweep(lc.Normal(), grid, fit=fits, reps=2000, seed=1, **design).summary()
    >>> summary.query("estimand == 'mu.arm'")["empirical_se"].round(1).tolist()
    [0.2, 0.6]
    """

    model: Model
    _: KW_ONLY
    predictors: Data = None
    links: Data = None
    penalty: Penalty | None = None
    robust: bool | str = False

    def __post_init__(self) -> None:
        require_family(require_model(self.model))
        if self.penalty is not None:
            require_choice(self.penalty, PENALTIES, "penalty")
        if not isinstance(self.robust, bool | str) or self.robust == "":
            raise ValueError(f"robust must be True, False or the name of the clusters' column, not {self.robust!r}")
        if self.predictors is not None:
            object.__setattr__(self, "predictors", by_parameter(spelt_out(self.predictors, [self.model], "predictors")))
        if self.links is not None:
            object.__setattr__(self, "links", read_links(spelt_out(self.links, [self.model], "links")))

    def __repr__(self) -> str:
        return f"Analysis({', '.join([repr(self.model), *(f'{k}={v!r}' for k, v in _own_options(self).items())])})"


def design_key(analysis: Analysis) -> Model | Analysis:
    """Equal for those that take the sweep's design in the same way."""
    return analysis.model if analysis.predictors is None and analysis.links is None else analysis


def description_of(analysis: Analysis) -> Description:
    """For a store. With no options it is the model's."""
    options = _own_options(analysis)
    return describe({"model": analysis.model, **options} if options else analysis.model)


def _own_options(analysis: Analysis) -> dict[str, object]:
    own = {each.name: getattr(analysis, each.name) for each in fields(analysis)[1:]}
    if analysis.predictors is not None:
        own["predictors"] = {k: v if isinstance(v, str) else "a matrix" for k, v in analysis.predictors.items()}
    return {name: value for name, value in own.items() if value is not None and value is not False}
