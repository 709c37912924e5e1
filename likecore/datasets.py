"""Classical data sets. Each docstring credits the source."""

from typing import TYPE_CHECKING

import numpy as np

from likecore._base.types import Doubles
from likecore._data.frequency import FrequencyTable

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "blood_groups",
    "bottles",
    "eye_and_hair_colour",
    "geissler_boys",
    "horse_kicks",
    "munition_accidents",
    "status_and_politics",
]


def horse_kicks() -> FrequencyTable:
    """Deaths from horse kicks in 10 Prussian corps over 20 years (von Bortkiewicz 1898). "5 or more" is empty.

    Examples
    --------
    >>> lc.datasets.horse_kicks().nobs
    200
    """
    return FrequencyTable(range(6), [109, 65, 22, 3, 1, 0], open_ended=True)


def geissler_boys() -> FrequencyTable:
    """Boys among the 12 children of 6115 families in Saxony (Geissler 1889).

    Examples
    --------
    >>> lc.datasets.geissler_boys().nobs
    6115
    """
    return FrequencyTable(range(13), [3, 24, 104, 286, 670, 1033, 1343, 1112, 829, 478, 181, 45, 7])


def munition_accidents() -> FrequencyTable:
    """Accidents to 647 munition workers (Greenwood and Yule 1920). The top class is "5 or more".

    Examples
    --------
    >>> lc.datasets.munition_accidents().nobs
    647
    """
    return FrequencyTable(range(6), [447, 132, 42, 21, 3, 2], open_ended=True)


def bottles() -> Doubles:
    """Three bottles' deviations from 700 ml (Madsen and Thyregod 2010).

    Examples
    --------
    >>> lc.datasets.bottles()
    array([4.6, 6.3, 5. ])
    """
    return np.array([4.6, 6.3, 5.0])


def blood_groups() -> "pd.DataFrame":
    """Blood groups in two cities (Katina et al. 2015).

    Examples
    --------
    >>> lc.datasets.blood_groups().sum(axis=1).to_dict()
    {'Prague': 500, 'Košice': 400}
    """
    return _crosstab([[209, 184, 81, 26], [138, 147, 84, 31]], city=["Prague", "Košice"], group=["O", "A", "B", "AB"])


def eye_and_hair_colour() -> "pd.DataFrame":
    """Eye and hair colour of 6800 people (Yule and Kendall 1950).

    Examples
    --------
    >>> int(lc.datasets.eye_and_hair_colour().loc["blue", "blond"])
    1768
    """
    counts: list[list[float]] = [[1768, 807, 189, 47], [946, 1387, 746, 53], [115, 438, 288, 16]]
    return _crosstab(counts, eyes=["blue", "green", "brown"], hair=["blond", "light brown", "black", "red"])


def status_and_politics() -> "pd.DataFrame":
    """Joint probabilities, not counts, of socioeconomic status and politics (Christensen 1990).

    Examples
    --------
    >>> lc.datasets.status_and_politics().shape
    (2, 4)
    """
    politics = ["Democrat-liberal", "Democrat-conservative", "Republican-liberal", "Republican-conservative"]
    return _crosstab([[0.12, 0.12, 0.04, 0.12], [0.18, 0.18, 0.06, 0.18]], status=["high", "low"], politics=politics)


def _crosstab(cells: list[list[float]], **axes: list[str]) -> "pd.DataFrame":
    import pandas as pd

    rows, columns = (pd.Index(labels, name=name) for name, labels in axes.items())
    return pd.DataFrame(cells, index=rows, columns=columns)
