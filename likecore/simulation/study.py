"""The result of a sweep."""

from typing import TYPE_CHECKING, Literal

from likecore import display
from likecore.document import Document
from likecore.families.base import Distribution
from likecore.frequency import FrequencyTable
from likecore.frozen import Frozen
from likecore.inputs import Numbers, require_choice, require_whole
from likecore.simulation.measures import Totals, measures
from likecore.simulation.scenarios import Scenario, stream
from likecore.status import STATUSES
from likecore.table_display import _shown

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 60


class Study(Frozen):
    """The result of `sweep`. Immutable. Printing it shows the main columns of `summary`.

    Attributes
    ----------
    model : Model
    reps, seed : int
    level : float

    Examples
    --------
    >>> lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=100, seed=7).seed
    7
    """

    model: Distribution
    reps: int
    seed: int
    level: float
    _scenarios: list[Scenario]
    _totals: list[Totals]
    _methods: tuple[str, ...]

    def __init__(
        self,
        model: Distribution,
        scenarios: list[Scenario],
        totals: list[Totals],
        reps: int,
        seed: int,
        methods: tuple[str, ...],
        level: float,
    ) -> None:
        self.__dict__.update(
            model=model, reps=reps, seed=seed, level=level, _scenarios=scenarios, _totals=totals, _methods=methods
        )

    def summary(self, *, undefined: Literal["miss", "drop"] = "miss") -> "pd.DataFrame":
        """Tabulate the estimators' performance, with one row per scenario and estimand.

        Parameters
        ----------
        undefined : {"miss", "drop"}
            Whether an interval that does not exist, as Wald's on an edge, counts as a miss or is left out.

        Returns
        -------
        pandas.DataFrame
            ``scenario``, the grid's columns, ``model``, ``estimand`` and ``truth``; then ``mean``, ``bias``,
            ``variance``, ``mse``, ``cramer_rao``, ``efficiency`` and ``coverage_<method>``, each simulated
            one with its ``<measure>_mcse``; then the counts ``undefined_<method>``, ``reps``, ``estimates``
            and ``n_<status>``. The moments are over the ``estimates`` that exist, boundary ones included.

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
                {"scenario": index, **scenario.values, "model": repr(self.model), "estimand": name}
                for index, scenario in enumerate(self._scenarios)
                for name in self._totals[index].estimands
            ]
        )
        return keys.join(pd.DataFrame(measures(self._totals, self.reps, self._methods, undefined == "drop")))

    def dataset(self, scenario: int, rep: int) -> Numbers | FrequencyTable:
        """Regenerate one replicate's sample, ready for `fit` with the scenario's ``trials``.

        Parameters
        ----------
        scenario, rep : int
            Both counted from 0.

        Returns
        -------
        ndarray or FrequencyTable
            A table where the sweep drew one, as it does for large samples of counts.

        Examples
        --------
        >>> study = lc.sweep(lc.Poisson(), {"mu": 2, "n": 10}, reps=1000, seed=1)
        >>> lc.fit(lc.Poisson(), study.dataset(0, 999)).nobs
        10
        """
        scenario, rep = require_whole(scenario, "scenario", 0), require_whole(rep, "rep", 0)
        for name, index, count in (("scenario", scenario, len(self._scenarios)), ("rep", rep, self.reps)):
            if index >= count:
                raise IndexError(f"there is no {name} {index}: they run from 0 to {count - 1}")
        chosen = self._scenarios[scenario]
        design = chosen.design()
        chunk, position = divmod(rep, chosen.chunk_size(design))
        values, counts = design.replay(stream(self.seed, chosen.key(), chunk), position)
        values = chosen.truth._as_variates(values.reshape(-1, *chosen.truth._event_shape() or ()))
        return values if counts is None else FrequencyTable(values[counts > 0], counts[counts > 0])

    def _report(self) -> Document:
        count = len(self._scenarios)
        columns = measures(self._totals, self.reps, self._methods, False)
        coverages = [f"coverage_{method}" for method in self._methods]
        shown = ["bias", "bias_mcse", "variance", "efficiency", *coverages]
        unusual = [f"n_{status}" for status in STATUSES[1:] if columns[f"n_{status}"].any()]
        pairs = zip(self._scenarios, self._totals, strict=True)
        keys = [(scenario, estimand) for scenario, totals in pairs for estimand in totals.estimands]
        header = [*map(str, self._scenarios[0].values), "estimand", *shown, *unusual]

        def line(row: int) -> list[str]:
            scenario, estimand = keys[row]
            return [
                *map(display.brief, scenario.values.values()),
                estimand,
                *(f"{columns[name][row]:.4g}" for name in shown),
                *(f"{columns[name][row]:,}" for name in unusual),
            ]

        rows = [["..."] * len(header) if row is None else line(row) for row in _shown(len(keys), _ROWS_SHOWN)]
        heading = (
            f"{self.model!r}: {count:,} scenario{'s' * (count != 1)} of {self.reps:,} replicates, seed {self.seed}"
        )
        return Document([heading, [header, *rows]])

    def _repr_html_(self) -> str:
        return self._report().html()

    def __repr__(self) -> str:
        return self._report().text()
