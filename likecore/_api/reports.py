"""How fits are shown, in brief or as a summary to paste into a report."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from likecore._base import display
from likecore._base.display import Document, Table
from likecore._base.frozen import Frozen
from likecore._base.status import Status, describe_counts
from likecore._base.types import Array, Doubles, Mask, Numbers, Value
from likecore._data.labelling import Labelling
from likecore._engine.messages import describe
from likecore._engine.records import Records, count_statuses, status_names
from likecore._inference.intervals import METHODS, confint
from likecore._inference.terms import coefficient_pvalues, coefficients_of
from likecore._models.categorical import cuts_of, inner_link, levels_of
from likecore._models.covariates.regression import family_of, link_of, varying_parts
from likecore._models.model import values_of
from likecore._models.penalties import under_penalty
from likecore._models.specification import Role

if TYPE_CHECKING:
    import pandas as pd

_SAMPLES_SHOWN = 5
_ESTIMATES_SHOWN = 40
_QUANTILES = {"min": 0, "2.5%": 0.025, "25%": 0.25, "median": 0.5, "75%": 0.75, "97.5%": 0.975, "max": 1}
_ABSENT = "-"
_RATIOS = {"log": "ratios", "logit": "odds ratios", "cloglog": "hazard ratios"}
_RATIOS_OF_LEVELS = {"logit": "odds ratios", "cloglog": "inverse hazard ratios"}


class Reported(Frozen):
    """Shows its `_report` as text, or as HTML in a notebook."""

    def _report(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._report().text()

    def _repr_html_(self) -> str:
        return self._report().html()


class Summary(Reported):
    """What a fit, a batch or a derived quantity summarises. Immutable. It shows as text, or as HTML in a notebook.

    Examples
    --------
    >>> print(lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9]).summary())
    Normal(sigma=2.0) fitted to 4 observations
    Status: converged (the maximum is interior)
    Fixed: sigma = 2.0
    <BLANKLINE>
        estimate  std. error  95% low  95% high
    mu      6.00        1.00     4.04      7.96
    <BLANKLINE>
    95% profile-likelihood intervals; standard errors from the observed information
    log-likelihood -8.198, AIC 18.397, BIC 17.783 (1 free parameter)
    """

    _document: Document
    _labels: list[str]
    _columns: Mapping[str, Numbers]

    def __init__(self, document: Document, labels: Sequence[str], columns: Mapping[str, Numbers]) -> None:
        self.__dict__.update(_document=document, _labels=list(labels), _columns=columns)

    def to_frame(self) -> "pd.DataFrame":
        """The table's numbers, unrounded, with one row per estimated number.

        Examples
        --------
        >>> lc.fit(lc.Normal(sigma=2), [4, 5, 6, 9]).summary().to_frame().round(2)
            estimate   se   low  high
        mu       6.0  1.0  4.04  7.96
        """
        import pandas as pd

        return pd.DataFrame(dict(self._columns), index=self._labels, copy=True)

    def _report(self) -> Document:
        return self._document


def columns(records: Records) -> dict[str, Array]:
    """A batch, with one row per sample."""
    table: dict[str, Array] = {}
    for label, slot in records.layout.estimands.items():
        table[label], table[f"{label}_se"] = records.estimates[:, slot], records.errors[:, slot]
    dropped = {} if records.samples.dropped is None else {"dropped": records.samples.dropped[: len(records.rows)]}
    return table | {"loglik": records.loglik, "nobs": records.nobs, **dropped, "status": status_names(records.rows)}


def fit_report(records: Records) -> Document:
    title = f"{_heading(records)}: {records.status}"
    parts: list[str | Table] = [title if records.status == Status.CONVERGED else f"{title}\n{describe(records)}"]
    if records.has_supremum:
        if records.layout.free:
            parts.append(_estimates(*records.estimands()))
        parts.append(_criteria(records))
    return Document(parts)


def derived_report(records: Records, labelling: Labelling, estimate: Value, se: Value) -> Document:
    title, is_batch = f"Derived from {_heading(records)}", records.rows.ndim > 1
    entries = list(islice(_entry_labels(labelling), _ESTIMATES_SHOWN))
    if not is_batch:
        return Document([title, _estimates(entries, np.ravel(estimate), np.ravel(se))])
    corner, samples = _first_labels(records)
    labels = [f"{sample} {entry}" for sample in samples for entry in entries] if labelling.own_shape else samples
    return Document([title, _estimates(labels, np.ravel(estimate), np.ravel(se), corner)])


def _entry_labels(labelling: Labelling) -> Iterator[str]:
    if labelling.entries is not None:
        return map(str, labelling.entries)
    return (f"[{','.join(map(str, index))}]" if index else "value" for index in np.ndindex(labelling.own_shape))


def summarize_derived(
    records: Records, labelling: Labelling, table: Mapping[str, Doubles], level: float, method: str
) -> Summary:
    """Of one fit. The columns have the shape of the function's result."""
    labels, percent = list(_entry_labels(labelling)), _percent(level)
    flat = {name: values.ravel() for name, values in table.items()}
    rows = _summary_table(labels, flat, np.ones(len(labels), dtype=bool), percent, False)
    note = f"{percent} {METHODS[method]} intervals; standard errors by the delta method"
    return Summary(Document([f"Derived from {_heading(records)}", rows, note]), labels, flat)


def summarize_derived_batch(records: Records, labelling: Labelling, estimates: Doubles) -> Summary:
    """The first axis is over the samples."""
    labels = list(_entry_labels(labelling))
    return _summarize_spread(
        f"Derived from {_heading(records)}", labels, estimates.reshape(len(estimates), len(labels))
    )


def batch_report(records: Records) -> Document:
    corner, labels = _first_labels(records)
    shown = columns(records._replace(rows=records.rows[:_SAMPLES_SHOWN]))
    formats: dict[str, Callable[[float], str]] = {"loglik": "{:z.3f}".format, "nobs": display.count, "status": str}
    table = [[corner, *shown]]
    for row, label in enumerate(labels):
        table.append([label, *(formats.get(name, display.number)(cells[row]) for name, cells in shown.items())])
    if len(records.rows) > _SAMPLES_SHOWN:
        table.append(["...", *[""] * len(shown)])
    return Document([f"{_heading(records)}: {describe_counts(count_statuses(records.rows))}", table])


def _first_labels(records: Records) -> tuple[str, list[str]]:
    """What labels a batch's samples, and the labels of those that are shown."""
    labels = records.samples.sample_labels()
    names = getattr(labels, "names", [None])
    first = list((range(len(records.rows)) if labels is None else labels)[:_SAMPLES_SHOWN])
    texts = [", ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in first]
    return "" if None in names else ", ".join(map(str, names)), texts


def summarize_fit(records: Records, level: float, method: str, exponentiate: bool) -> Summary:
    labels, estimates, errors = records.estimands()
    is_coefficient = np.isin(labels, list(coefficients_of(records)))
    is_ratio = is_coefficient & np.isin(labels, _ratio_labels(records) if exponentiate else [])
    if exponentiate and not is_ratio.any():
        raise ValueError(f"{_why_no_ratios(records)}; use fit.derive")
    ends = confint(records, tuple(labels), level, method)
    lows, highs = (np.array([ends[label][side] for label in labels]) for side in (0, 1))
    table = {"estimate": estimates, "se": errors, "low": lows, "high": highs}
    if exponentiate:
        with np.errstate(all="ignore"):
            ratios = {name: np.exp(values) for name, values in table.items()}
            ratios["se"] = ratios["estimate"] * errors
        table = {name: np.where(is_ratio, ratios[name], values) for name, values in table.items()}
    if is_coefficient.any():
        table["pvalue"] = coefficient_pvalues(records, "lr" if method == "profile" else method)
    parts: list[str | Table] = [_summary_heading(records, f"{records.status} ({describe(records)})")]
    if records.has_supremum:
        percent = _percent(level)
        for rows, are_ratios in (is_ratio, True), (is_coefficient & ~is_ratio, False), (~is_coefficient, False):
            if rows.any():
                parts.append(_summary_table(labels, table, rows, percent, are_ratios))
        notes = [_method_note(records, percent, method, "pvalue" in table)] if labels else []
        notes += [_ratio_note(records)] if exponentiate else []
        notes.append(f"{_criteria(records)} ({display.plural(int(records.dimensions), 'free parameter')})")
        parts.append("\n".join(notes))
    return Summary(Document(parts), labels, table)


def _summary_table(labels: list[str], numbers: Mapping[str, Doubles], rows: Mask, percent: str, ratios: bool) -> Table:
    has_pvalues = "pvalue" in numbers and not np.isnan(numbers["pvalue"][rows]).all()
    table = [["", "exp(estimate)" if ratios else "estimate", "std. error", f"{percent} low", f"{percent} high"]]
    table[0] += ["p-value"] if has_pvalues else []
    for row in np.flatnonzero(rows):
        estimate, error, low, high, *pvalue = (float(values[row]) for values in numbers.values())
        table.append([labels[row], *_rounded([estimate, error, low, high], _spread(error, low, high))])
        table[-1] += [_show_pvalue(pvalue[0])] if has_pvalues else []
    return table


def _spread(error: float, low: float, high: float) -> float:
    """What an estimate is rounded by. One that ran off has only the finite end of its interval."""
    return next((each for each in (error, (high - low) / 2, abs(low), abs(high)) if 0 < each < math.inf), math.nan)


def _percent(level: float) -> str:
    return f"{100 * float(level):.12g}%"


def _show_pvalue(pvalue: float) -> str:
    return _ABSENT if math.isnan(pvalue) else "<1e-300" if pvalue < 1e-300 else f"{pvalue:#.3g}"


def _method_note(records: Records, percent: str, method: str, has_pvalues: bool) -> str:
    information = "expected" if records.samples.penalty == "firth" else "observed"
    source = f"the {information} information" if records.sandwich is None else "the sandwich"
    tests = f" and {'likelihood-ratio ' if method == 'profile' else ''}tests" if has_pvalues else ""
    return f"{percent} {METHODS[method]} intervals{tests}; standard errors from {source}"


def _ratio_note(records: Records) -> str:
    ratios = _ratios(records)
    kinds = [
        f"{ratios[name]} for {name}" if name in ratios else f"{name} is as it was, under its {link} link"
        for name, link in _link_names(records).items()
    ]
    return "; ".join([*kinds, "the errors of exponentiated coefficients are by the delta method"])


def _ratios(records: Records) -> dict[str, str]:
    """What the exponentials of a parameter's coefficients are, for those where they are ratios."""
    by_link = _RATIOS_OF_LEVELS if levels_of(records.model) else _RATIOS
    roles, ratios = family_of(records.model).specification.roles, {}
    for name, link in _link_names(records).items():
        if roles.get(name) is Role.LOG_LOCATION and link == "identity":  # the parameter is itself a logarithm
            ratios[name] = _RATIOS["log"]
        elif link in by_link:
            ratios[name] = by_link[link]
    return ratios


def _ratio_labels(records: Records) -> list[str]:
    return [label for name in _ratios(records) for label in varying_parts(records.model)[name].coefficients(name)]


def _why_no_ratios(records: Records) -> str:
    links = [link for name, link in _link_names(records).items() if name not in _ratios(records)]
    if not (links and coefficients_of(records)):
        return f"exponentiate is for coefficients, and {records.model!r} has none"
    return (
        f"under the {links[0]} link the exponential of a coefficient is no ratio; "
        "exponentiate is for the log, logit and cloglog links, and for a location of log(x)"
    )


def _link_names(records: Records) -> dict[str, str]:
    """Of the parameters that have coefficients. A model of categories has its link within."""
    model = records.model
    names = [name for name, part in varying_parts(model).items() if part.terms]
    return {name: inner_link(family_of(model)) or link_of(model, name).name for name in names}


def summarize_batch(records: Records) -> Summary:
    labels, estimates, _ = records.estimands()
    heading = _summary_heading(records, describe_counts(count_statuses(records.rows)) or "none")
    return _summarize_spread(heading, labels, estimates)


def _summarize_spread(heading: str, labels: list[str], table: Doubles) -> Summary:
    """`table` has a row for each sample, and a column for each label."""
    counts, quantiles = np.zeros(len(labels), dtype=np.int64), np.full((len(labels), len(_QUANTILES)), np.nan)
    rows = []
    for row, label in enumerate(labels):
        estimates = table[:, row]
        estimates = estimates[~np.isnan(estimates)]
        counts[row] = estimates.size
        if estimates.size:
            quantiles[row] = _quantiles(estimates)
        interquartile = float(quantiles[row, 4]) - float(quantiles[row, 2])
        rows.append([label, f"{estimates.size:,}", *_rounded(quantiles[row].tolist(), interquartile)])
    parts: list[str | Table] = [heading]
    if labels:
        parts += [[["", "count", *_QUANTILES], *rows], "Quantiles of the estimates that exist, boundary ones included"]
    return Summary(Document(parts), labels, {"count": counts, **dict(zip(_QUANTILES, quantiles.T, strict=True))})


def _quantiles(values: Doubles) -> Doubles:
    """Beside an estimate that ran off, NumPy would interpolate to NaN."""
    shares = list(_QUANTILES.values())
    below, above = np.quantile(values, shares, method="lower"), np.quantile(values, shares, method="higher")
    with np.errstate(invalid="ignore"):
        ends = np.where(below == above, below, below + above)
        return np.where(np.isfinite(below) & np.isfinite(above) & (below < above), np.quantile(values, shares), ends)


def _estimates(labels: Iterable[str], estimates: Doubles, errors: Doubles, corner: str = "") -> Table:
    table = [[corner, "estimate", "std. error"]]
    for label, estimate, error in zip(labels, estimates[:_ESTIMATES_SHOWN], errors, strict=False):
        table.append([label, display.number(estimate, error), display.number(error)])
    if len(estimates) >= len(table):
        table.append(["...", "", ""])
    return table


def title_of(records: Records) -> str:
    return repr(records.model) + under_penalty(records.samples.penalty, " ")


def _heading(records: Records) -> str:
    return f"{title_of(records)} fitted to {_extent(records)}{_robustness(records)}"


def _extent(records: Records) -> str:
    if records.rows.ndim > 1:
        return display.plural(len(records.rows), "sample")
    nobs = float(records.nobs)
    return f"{display.count(nobs)} {'observation' if nobs == 1 else 'observations'}"


def _robustness(records: Records) -> str:
    if records.sandwich is None:
        return ""
    if (codes := records.sandwich.codes) is None:
        return ", with robust errors"
    if records.rows.ndim > 1:
        return ", with robust errors by cluster"
    return f", with robust errors for {display.plural(len(np.unique(codes[records.samples.used()])), 'cluster')}"


def _criteria(records: Records) -> str:
    kind = "" if records.samples.penalty is None else "penalised "
    return f"{kind}log-likelihood {records.loglik:.3f}, AIC {records.aic:.3f}, BIC {records.bic:.3f}"


def _summary_heading(records: Records, status: str) -> str:
    layout, lines = records.layout, [_heading(records), f"Status: {status}"]
    fixed = {name: value for name, value in values_of(records.model).items() if value is not None}
    fixed |= {label: layout.given[slot] for label, slot in layout.entries.items() if not math.isnan(layout.given[slot])}
    if cuts_of(family_of(records.model)):  # they stand for mu's intercept, which is 0 by no choice of the user's
        part = varying_parts(records.model).get("mu")
        origin = part.coefficients("mu")[0] if part else "mu"
        fixed = {name: value for name, value in fixed.items() if name != origin or np.any(value)}
    if (links := _link_names(records)) and not levels_of(records.model):
        lines.append(f"Link: {', '.join(f'{link} for {name}' for name, link in links.items())}")
    if fixed:
        lines.append(f"Fixed: {', '.join(f'{name} = {display.brief(value)}' for name, value in fixed.items())}")
    return "\n".join(lines)


def _rounded(values: Sequence[float], spread: float) -> list[str]:
    """Each to the place of the third digit of `spread`, but with no fewer than three digits of its own."""
    texts = []
    for value in values:
        if math.isnan(value):
            texts.append(_ABSENT)
        elif value == 0 or math.isinf(value) or not 0 < spread < math.inf:
            texts.append(display.number(value + 0.0))
        else:
            power = _power(abs(value))
            distance = abs(value - values[0])  # a ratio's interval can end very many spreads away
            resolution = max(spread, distance / 100) if math.isfinite(distance) else spread
            digits = min(3 + max(power - _power(resolution), 0), 17)
            plain = -5 <= power < max(digits, 7)
            texts.append(f"{value:.{max(digits - 1 - power, 0)}f}" if plain else f"{value:.{digits - 1}e}")
    return texts


def _power(value: float) -> int:
    """The decimal exponent, once rounded to three digits."""
    return int(f"{value:.2e}".partition("e")[2])
