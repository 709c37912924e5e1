"""Turns any result into plain data, for `numpy.testing.assert_equal`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import likecore as lc

FIELDS = {
    lc.Fit: ("params", "se", "cov", "loglik", "nobs", "status", "message"),
    lc.Fits: ("params", "se", "loglik", "nobs", "status"),
    lc.Profile: ("values", "loglik", "params", "status"),
    lc.TestResult: ("name", "statistic", "df", "pvalue"),
    lc.FrequencyTable: ("values", "counts", "open_ended"),
    lc.ContingencyTable: ("counts", "rows", "columns"),
    lc.Censored: ("lower", "upper", "counts", "entry"),
}


def snapshot(value):
    for kind, names in FIELDS.items():
        if isinstance(value, kind):
            return {name: snapshot(getattr(value, name)) for name in names}
    if isinstance(value, lc.Study):
        return snapshot(value.summary())
    if isinstance(value, pd.DataFrame):
        return snapshot(value.to_dict("split"))
    if isinstance(value, Mapping):
        return {name: snapshot(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [snapshot(each) for each in value]
    if isinstance(value, np.ndarray):
        return snapshot(value.tolist())  # a masked entry becomes None
    return repr(value) if isinstance(value, lc.Model | lc.Derived | lc.Summary) else value
