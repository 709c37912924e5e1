"""Checks what a sweep is asked to measure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias, TypeVar

from likecore._base.checks import require_choice, suggestion
from likecore._base.types import Data, UserFunction, Value
from likecore._engine.shorthands import spelt_out
from likecore._inference.intervals import METHODS, critical_value
from likecore._inference.significance.sides import side_of
from likecore._models.covariates.links import LinkName, Links
from likecore._models.identity import Description, describe
from likecore._models.model import Maker, Model, require_model
from likecore._studies.plan.fits import Analysis, description_of
from likecore._studies.plan.grids import GridValues

ModelOrFunction: TypeAlias = Model | UserFunction
Fitted: TypeAlias = Analysis | UserFunction
FitOption: TypeAlias = Model | Fitted | Mapping[str, Model | Fitted] | None
TestOptions: TypeAlias = Mapping[str, Data]  # each test checks its own
TestsOption: TypeAlias = Sequence[str] | Mapping[str, TestOptions | None]

_Item = TypeVar("_Item")

NULL_TESTS = ("lr", "score", "wald", "rstar", "bootstrap")
FIT_TESTS = {"gof": "pearson", "gof_g": "g"}  # with their statistics
TABLE_TESTS = ("independence", "independence_g", "homogeneity", "homogeneity_g")
TABLE = "table"  # the model of the rows of table tests

_TEST_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(NULL_TESTS, ()),
    "bootstrap": ("n_resamples",),
    **dict.fromkeys(FIT_TESTS, ("bins", "min_expected")),
    **dict.fromkeys(TABLE_TESTS, ("shape", "correction")),
}
_TAKEN_NAMES = {"scenario", "scenario_id", "rep", "model", "status", "gof"}


@dataclass(frozen=True)
class Options:
    """The options of `sweep` that decide its numbers."""

    fit: dict[str, Fitted]
    estimands: dict[str, UserFunction]
    intervals: tuple[str, ...]
    null: dict[str, Value]  # a string is the name of a column of the grid
    tests: dict[str, TestOptions]
    level: float
    alternative: str

    @property
    def analyses(self) -> list[Analysis]:
        return [each for each in self.fit.values() if isinstance(each, Analysis)]

    @property
    def critical(self) -> float:
        """Of the tests, on the scale of a standard normal."""
        return critical_value(self.level, self.alternative)

    def shared(
        self, generator: ModelOrFunction, predictors: Mapping[str, Data] | str | None, links: Links | LinkName
    ) -> tuple[Mapping[str, Data] | None, Links]:
        """The sweep's predictors and links by parameter, for the models that have none of their own."""
        own = [generator] if isinstance(generator, Model) else []
        return (
            spelt_out(
                predictors, own + [each.model for each in self.analyses if each.predictors is None], "predictors"
            ),
            spelt_out(links, own + [each.model for each in self.analyses if each.links is None], "links"),
        )

    def factors(self, names: Collection[str]) -> set[str]:
        """Those of the grid's `names` that it reads."""
        named = {name: value for name, value in self.null.items() if isinstance(value, str)}
        for name, factor in named.items():
            if factor not in names:
                cure = suggestion(factor, names)
                raise ValueError(f"the null value of {name} is {factor!r}, which is no column of the grid; {cure}")
        return set(named.values())

    def at(self, values: GridValues) -> Self:
        return replace(self, null={k: values[each] if isinstance(each, str) else each for k, each in self.null.items()})

    def settings(self) -> dict[str, Description]:
        """For a store, which names an alternative only if it is one-sided."""
        fits = {name: description_of(each) if isinstance(each, Analysis) else each for name, each in self.fit.items()}
        settings = {name: describe(value) for name, value in (vars(self) | {"fit": fits}).items()}
        return {name: each for name, each in settings.items() if (name, each) != ("alternative", "two-sided")}

    def tests_among(self, names: Iterable[str]) -> dict[str, TestOptions]:
        return {name: options for name, options in self.tests.items() if name in names}


def read_options(
    model: ModelOrFunction,
    fit: FitOption,
    estimands: Mapping[str, UserFunction] | None,
    intervals: Sequence[str],
    null: Mapping[str, Value] | None,
    tests: TestsOption,
    level: float,
    alternative: str,
) -> Options:
    critical_value(level, alternative)
    if side_of(alternative) and not null:
        raise ValueError("alternative is the side of a test, so it needs null=, the values to test")
    if isinstance(intervals, Mapping) and any(intervals.values()):
        raise TypeError("intervals take no options: give their names, and level= for all of them")
    methods = tuple(_names(intervals))
    for method in methods:
        require_choice(method, METHODS, "each of intervals")
    functions, null_values = _by_name(estimands, "estimands", "functions"), _by_name(null, "null", "values")
    for name, function in functions.items():
        require_estimand_name(name)
        if not callable(function):
            raise TypeError(f"the estimand {name!r} must be a function of a distribution, such as lambda d: d.mean()")
    for name in null_values:
        if (vector := name.partition("[")[0]) != name and vector in null_values:
            raise ValueError(f"null has both {vector!r} and {name!r}, whose tests share a row; give one of them")
    fits = _fits(model, fit)
    usual = "wald" if fits and all(isinstance(each, Analysis) and each.robust for each in fits.values()) else "lr"
    options = Options(
        fits, functions, methods, null_values, _tests(tests, null_values, usual), float(level), alternative
    )
    models = [each.model for each in options.analyses]
    if options.tests_among(FIT_TESTS) and not models:
        raise ValueError("a test of fit needs a model in fit=")
    if options.tests_among(TABLE_TESTS):
        if TABLE in options.fit:
            raise ValueError(f"the name {TABLE!r} is taken by the tests of the table; give the fit another")
    elif len(models) == len(options.fit) and not any(each.free for each in models) and not options.tests:
        raise ValueError(
            f"{models[0]!r} leaves nothing to estimate: put the true values in the grid instead, or give fit="
            if models
            else "there is nothing to measure: give fit= a model or an estimator, or give tests="
        )
    return options


def require_estimand_name(name: object) -> None:
    if not isinstance(name, str) or not name or name in _TAKEN_NAMES:
        raise ValueError(f"an estimand cannot be named {name!r}: use a string that is not a column of the results")


def require_model_or_function(value: object) -> ModelOrFunction:
    is_model = isinstance(value, type | Maker) or hasattr(value, "rvs")  # SciPy's can be called too
    return value if callable(value) and not is_model else require_model(value)


def name_of(value: Model | Fitted) -> str:
    if isinstance(value, Model | Analysis):
        return repr(value)
    return str(getattr(value, "__name__", type(value).__name__))


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def _by_name(values: Mapping[str, _Item] | None, option: str, kind: str) -> dict[str, _Item]:
    if values is not None and not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise TypeError(f"{option} must be a dict from names to {kind}, not {values!r}")
    return dict(values or {})


def _fits(model: ModelOrFunction, fit: FitOption) -> dict[str, Fitted]:
    if fit is None:
        fit = model if isinstance(model, Model) else {}
    named = _by_name(fit, "fit", "models") if isinstance(fit, Mapping | list | tuple) else {name_of(fit): fit}
    checked = {k: each if isinstance(each, Analysis) else require_model_or_function(each) for k, each in named.items()}
    return {name: Analysis(each) if isinstance(each, Model) else each for name, each in checked.items()}


def _tests(tests: TestsOption, null: dict[str, Value], usual: str) -> dict[str, TestOptions]:
    asked = tests if isinstance(tests, Mapping) else dict.fromkeys(_names(tests))
    chosen: dict[str, TestOptions] = {
        name: _by_name(options, f"the options of {name!r}", "values") for name, options in asked.items()
    }
    for name, options in chosen.items():
        require_choice(name, _TEST_OPTIONS, "each of tests")
        if name in NULL_TESTS and not null:
            raise ValueError(f"the test {name!r} needs null=, the values to test")
        for option in options.keys() - set(_TEST_OPTIONS[name]):
            raise ValueError(f"the test {name!r} has no option {option!r}; {suggestion(option, _TEST_OPTIONS[name])}")
    return {usual: {}, **chosen} if null and not chosen.keys() & set(NULL_TESTS) else chosen
