"""The result of a sweep."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from likecore._api.reports import Reported
from likecore._base import display
from likecore._base.checks import require_choice, require_whole, warn
from likecore._base.display import Document
from likecore._base.parallel import Stop
from likecore._base.status import STATUSES
from likecore._base.types import Label, Numbers
from likecore._data.censored import Censored
from likecore._data.frequency import FrequencyTable
from likecore._engine.drawing.group_tables import GroupedSource, Tables
from likecore._engine.drawing.stacks import Stack
from likecore._studies.comparisons import differences
from likecore._studies.measures import matrices, measures
from likecore._studies.plan.grids import GridValues
from likecore._studies.plan.options import ModelOrFunction
from likecore._studies.plan.scenarios import AnySource
from likecore._studies.replicates.jobs import draw_chunk
from likecore._studies.replicates.totals import MOST_COMPARED, RAISED, Totals
from likecore._studies.scheduler import Archive
from likecore._studies.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 60
_RATES = "coverage_", "rejection_"


class Study(Reported):
    """The result of `sweep` or `load_study`. Immutable. Printing it shows the main columns of `summary`.

    Attributes
    ----------
    model : Model, callable or None
        What generated the data. None after `load_study`.
    reps : int
        Per scenario. With `until`, or in a loaded study, some may have fewer, as `summary` shows.
    seed : int
    level : float

    Examples
    --------
    >>> lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=100, seed=7).seed
    7
    """

    model: ModelOrFunction | None
    reps: int
    seed: int
    level: float
    _title: str
    _values: list[GridValues]
    _totals: list[Totals]
    _archive: Archive | None
    _sources: list[AnySource] | None

    def __init__(
        self,
        model: ModelOrFunction | None,
        title: str,
        seed: int,
        level: float,
        results: list[tuple[GridValues, Totals]],
        archive: Archive | None,
        sources: list[AnySource] | None,
    ) -> None:
        values, totals = map(list, zip(*results, strict=True))
        self.__dict__.update(model=model, reps=max(each.reps for _, each in results), seed=seed, level=level)
        self.__dict__.update(_title=title, _values=values, _totals=totals, _archive=archive, _sources=sources)

    def summary(self, *, undefined: Literal["miss", "drop"] = "miss") -> "pd.DataFrame":
        """Tabulate the methods' performance, with one row per scenario, model and estimand.

        Parameters
        ----------
        undefined : {"miss", "drop"}
            Whether an interval that does not exist, as Wald's on an edge, counts as a miss or is left out.
            Likewise, a test without a p-value counts as not rejecting or is left out.

        Returns
        -------
        pandas.DataFrame
            ``scenario``, the grid's columns, ``model``, ``estimand`` and ``truth``; then ``mean``, ``bias``,
            ``variance``, ``empirical_se``, ``model_se``, ``relative_se_error``, ``mse``, ``cramer_rao`` and
            ``efficiency``; for each interval, ``coverage_<method>``, ``miss_left_<method>``, ``miss_right_<method>``,
            ``bias_eliminated_coverage_<method>`` and ``width_<method>``;
            and for each test, ``rejection_<test>``. Each simulated measure has its ``<measure>_mcse``.
            The denominators are ``reps``, ``estimates``, ``standard_errors``, ``undefined_<method>``,
            ``unbounded_<method>``, ``untested_<test>`` and ``n_<status>``. The moments are over the ``estimates``
            that are finite, boundary ones included.

        Examples
        --------
        >>> study = lc.sweep(lc.Poisson(), {"mu": 0, "n": 5}, reps=1000, seed=1)
        >>> study.summary()[["estimand", "bias", "coverage_wald", "n_boundary"]]
          estimand  bias  coverage_wald  n_boundary
        0       mu   0.0            0.0        1000
        """
        import pandas as pd

        require_choice(undefined, ("miss", "drop"), "undefined")
        keys = pd.DataFrame(
            [
                {"scenario": index, **self._values[index], "model": model, "estimand": name}
                for index, model, name in self._rows()
            ]
        )
        columns = measures(self._totals, undefined == "drop")
        # A generator's own factor may be named like a measure.
        return keys.rename(columns={name: f"{name}_grid" for name in columns}).join(pd.DataFrame(columns))

    def compare(self, first: str, second: str) -> "pd.DataFrame":
        """Tabulate how two of the fits differ on the same replicates, with one row per scenario and shared estimand.

        Parameters
        ----------
        first, second : str
            As `summary` names them under ``model``.

        Returns
        -------
        pandas.DataFrame
            ``scenario``, the grid's columns and ``estimand``. Then the first's ``bias``, ``mse``, ``coverage_<method>``
            and ``rejection_<test>`` less the second's; and ``relative_precision``, the second's variance over the
            first's. Each has its paired ``<measure>_mcse``. Moments are over the replicates in which both estimates are
            finite. An undefined interval is a miss, and a missing p-value no rejection.

        Examples
        --------
        >>> fits = {"mean": lc.Normal(), "median": lambda x: {"mu": np.median(x, axis=1)}}
        >>> study = lc.sweep(lc.Normal(), {"mu": 0, "sigma": 1, "n": 101}, fit=fits, reps=20_000, seed=1)
        >>> study.compare("mean", "median")["relative_precision"].round(1).item()
        1.6
        """
        import pandas as pd

        keys = self._rows()
        models = list(dict.fromkeys(model for _, model, _ in keys))
        require_choice(first, models, "first")
        require_choice(second, [each for each in models if each != first], "second")
        if len(models) > MOST_COMPARED:
            raise ValueError(f"the study has {len(models)} fits, but pairs are kept for at most {MOST_COMPARED}")
        present = set(keys)
        shared = [(index, name) for index, model, name in keys if model == first and (index, second, name) in present]
        if not shared:
            raise ValueError(f"{first!r} and {second!r} share no estimand; compare them by one in estimands=")
        labels = pd.DataFrame([{"scenario": index, **self._values[index], "estimand": name} for index, name in shared])
        columns = pd.DataFrame([differences(self._totals[index], first, second, name) for index, name in shared])
        return labels.rename(columns={name: f"{name}_grid" for name in columns}).join(columns)

    def errors(self) -> "pd.DataFrame":
        """Where an estimator of your own raised an exception. Those replicates count as ``not_converged``.

        Returns
        -------
        pandas.DataFrame
            ``scenario``, ``model`` and the ``count`` of such replicates; and of the first, its ``rep`` and ``error``.

        Examples
        --------
        >>> def inverse(x):
        ...     return {"rate": [1 / int(sample.sum()) for sample in x]}
        >>> lc.sweep(lc.Poisson(), {"mu": 1, "n": 3}, fit=inverse, reps=100, seed=1).errors()["error"].item()
        'ZeroDivisionError: division by zero'
        """
        import pandas as pd

        return pd.DataFrame(self._errors(), columns=["scenario", "model", "count", "rep", "error"])

    def covariance(self, scenario: int, *, model: str | None = None) -> "pd.DataFrame":
        """The covariance matrix of the estimates. Each entry is over the replicates in which both are finite.

        Parameters
        ----------
        scenario : int
            Counted from 0.
        model : str, optional
            As `summary` names it. Needed if there are several.

        Examples
        --------
        >>> study = lc.sweep(lc.Gamma(), {"shape": 2, "scale": 1, "n": 200}, reps=20_000, seed=1)
        >>> study.covariance(0).round(2)
               shape  scale
        shape   0.04  -0.02
        scale  -0.02   0.01
        """
        return self._matrices(scenario, model)[0]

    def mse(self, scenario: int, *, model: str | None = None) -> "pd.DataFrame":
        """The matrix of mean products of the errors, whose diagonal is the summary's ``mse``.

        Parameters
        ----------
        scenario, model
            As for `covariance`.

        Examples
        --------
        >>> lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=20_000, seed=1).mse(0).round(1)
             mu
        mu  0.2
        """
        return self._matrices(scenario, model)[1]

    def replicates(self) -> "pd.DataFrame":
        """Every fit of a sweep that was run with ``keep=True``.

        Returns
        -------
        pandas.DataFrame
            ``scenario``, ``rep`` and ``model``; for an estimand ``mu``, also ``mu_se``, ``mu_<method>_low``,
            ``mu_<method>_high`` and ``mu_<test>_pvalue``; and ``status``.

        Examples
        --------
        >>> study = lc.sweep(lc.Poisson(), {"mu": 0, "n": 5}, reps=2, seed=1, intervals=(), keep=True)
        >>> study.replicates()
           scenario  rep      model   mu  mu_se    status
        0         0    0  Poisson()  0.0    NaN  boundary
        1         0    1  Poisson()  0.0    NaN  boundary
        """
        return replicates_of(self, range(len(self._totals)))

    def dataset(self, scenario: int, rep: int) -> "Numbers | FrequencyTable | Censored | pd.DataFrame":
        """Regenerate one replicate's sample, ready for `fit` with the scenario's ``trials`` and its repeated design.

        Parameters
        ----------
        scenario, rep : int
            Both counted from 0.

        Returns
        -------
        ndarray, FrequencyTable, Censored or pandas.DataFrame
            A table for a large sample of counts with no design. With a design, the rows are in its order.
            If that is drawn, a frame has its columns and the response ``y``, with ``event`` if that is censored.

        Examples
        --------
        >>> study = lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=1000, seed=1)
        >>> lc.fit(lc.Poisson(), study.dataset(0, 999)).nobs
        10
        """
        scenario, rep = _require_index(scenario, "scenario", len(self._totals)), _require_index(rep, "rep", self.reps)
        if self._sources is None:
            raise ValueError(
                "a store holds no code, so a loaded study cannot draw samples; "
                "call sweep with the same arguments and store=, which repeats no finished work"
            )
        source = self._sources[scenario]
        number, position = divmod(rep, source.chunk_size)
        drawn = draw_chunk(source, self.seed, number, position + 1, Stop()).samples
        if isinstance(drawn, Stack):
            assert not isinstance(source, GroupedSource)
            return source.dataset(drawn, position)
        if isinstance(drawn, Tables):
            [drawn], position = drawn.between(position, position + 1).rows(), 0
        sample = drawn.one(position)
        values, counts = source.typed(sample.x), sample.weights
        if counts is None or isinstance(values, Censored):
            return values
        return FrequencyTable(values[counts > 0], counts[counts > 0])

    def _rows(self) -> list[tuple[int, str, str]]:
        return [(index, *names) for index, totals in enumerate(self._totals) for names in totals.truths()]

    def _errors(self) -> list[tuple[int, str, int, int, str]]:
        sums = ((index, key, each) for index, totals in enumerate(self._totals) for key, each in totals.sums.items())
        return [(index, key[0], int(each[0]), int(each[1]), key[3]) for index, key, each in sums if key[2] == RAISED]

    def _matrices(self, scenario: int, model: str | None) -> list["pd.DataFrame"]:
        import pandas as pd

        totals = self._totals[_require_index(scenario, "scenario", len(self._totals))]
        models = list(dict.fromkeys(key[0] for key in totals.sums if key[2] == "error"))
        if not models:
            raise ValueError(f"scenario {scenario} has no estimates")
        model = models[0] if model is None and len(models) == 1 else model
        require_choice(model, models, "model")
        names, *both = matrices(totals, str(model))
        return [pd.DataFrame(each, index=names, columns=names) for each in both]

    def _report(self) -> Document:
        count, keys, columns = len(self._totals), self._rows(), measures(self._totals, False)
        shown = ["bias", "bias_mcse", "variance", "efficiency"] if columns["estimates"].any() else []
        shown += [name for name in columns if name.startswith(_RATES) and not name.endswith("_mcse")]
        unusual = [f"n_{status}" for status in STATUSES[1:] if columns[f"n_{status}"].any()]
        if any(totals.reps < self.reps for totals in self._totals):
            unusual.append("reps")
        first, several = self._values[0], len({model for _, model, _ in keys}) > 1
        factors = [name for name in first if any(not _are_same(each.get(name), first[name]) for each in self._values)]
        header = [*factors, *(["model", "estimand"] if several else ["estimand"]), *shown, *unusual]

        def line(row: int) -> list[str]:
            scenario, model, estimand = keys[row]
            return [
                *(_level(self._values[scenario].get(name)) for name in factors),
                *([model, estimand] if several else [estimand]),
                *(_cell(name, columns[name][row]) for name in shown),
                *(f"{columns[name][row]:,}" for name in unusual),
            ]

        positions = display.positions_shown(len(keys), _ROWS_SHOWN)
        rows = [["..."] * len(header) if row is None else line(row) for row in positions]
        heading = f"{self._title}: {display.plural(count, 'scenario')} of {self.reps:,} replicates, seed {self.seed}"
        if shared := [f"{name} = {_level(value)}" for name, value in first.items() if name not in factors]:
            heading += f"\n{', '.join(shared)}"
        return Document([heading, [header, *rows], *self._legend(columns), *self._notes()])

    def _legend(self, columns: Mapping[str, Numbers]) -> list[str]:
        """What the rates should be, and how well they are known."""
        rates = {name: values for name, values in columns.items() if name.startswith(_RATES)}
        errors = [each for name in rates if name.endswith("_mcse") for each in rates[name] if not math.isnan(each)]
        aims = zip(
            _RATES, (f"intervals at level {self.level:.12g}", f"tests of size {1 - self.level:.6g}"), strict=True
        )
        present = [text for kind, text in aims if any(name.startswith(kind) for name in rates)]
        return [f"{', '.join(present)}; the rates' Monte Carlo errors are at most {max(errors):.2g}"] if errors else []

    def _notes(self) -> list[str]:
        errors, notes = self._errors(), []
        for model in dict.fromkeys(each[1] for each in errors):
            scenario, _, _, rep, text = next(each for each in errors if each[1] == model)
            count = display.plural(sum(each[2] for each in errors if each[1] == model), "replicate")
            notes.append(f"{model} raised on {count}, first on replicate {rep} of scenario {scenario}: {text}")
        return notes


def _are_same(first: Label, second: Label) -> bool:
    """A value of the grid may be any object, and need not compare."""
    return first is second or repr(first) == repr(second)


def _level(value: Label) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_level, value))})"
    return display.number(value) if isinstance(value, float) else display.brief(value)


def _cell(measure: str, value: float) -> str:
    return "-" if math.isnan(value) else format(value, ".4f" if measure.startswith(_RATES) else ".4g")


def replicates_of(study: Study, scenarios: Iterable[int]) -> "pd.DataFrame":
    """`Study.replicates`, for some of the scenarios."""
    import pandas as pd

    frames, short = [], []
    for index in scenarios:
        totals = study._totals[index]
        blocks = study._archive.blocks(index, totals.reps) if study._archive else []
        frames += [block.assign(scenario=index) for block in blocks]
        if (blocks[-1]["rep"].iloc[-1] + 1 if blocks else 0) < totals.reps:
            short.append(index)
    if not frames:
        raise ValueError("this study has not kept its replicates: run the sweep with keep=True")
    if short:
        cure = "run the sweep with keep=True to add them"
        warn(f"the store lacks some replicates of scenario {short[0]}; {cure}", UserWarning)
    rows = pd.concat(frames, ignore_index=True)
    return rows[["scenario", *rows.columns.drop(["scenario", "status"]), "status"]]


def load_study(folder: "str | os.PathLike[str]") -> Study:
    """Open the study in a `sweep`'s store, without running or changing anything.

    Parameters
    ----------
    folder : path
        It may be unfinished, or still being written.

    Returns
    -------
    Study
        With the scenarios of the latest run, then those of earlier ones, each with all its saved replicates.

    Raises
    ------
    ValueError
        If the store has no totals, because they are lost or none has been saved yet.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=100, seed=1, store=folder)
    ...     lc.load_study(folder).summary().equals(study.summary())
    True
    """
    store = Store.for_reading(folder)
    settings = store.manifest["settings"]
    return Study(None, store.manifest["title"], int(settings["seed"]), settings["level"], store.finished(), store, None)


def _require_index(value: int, name: str, count: int) -> int:
    if (index := require_whole(value, name, 0)) >= count:
        raise IndexError(f"there is no {name} {index}: they run from 0 to {count - 1}")
    return index
