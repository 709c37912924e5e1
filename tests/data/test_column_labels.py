import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import likecore as lc
from likecore._data.inputs import as_list, column_names, frame_columns


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_frame_tells_its_columns(make):
    frame = make({"column_names": [1, 2], "columns": [3, 4]})
    assert frame_columns(frame) == column_names(frame) == ["column_names", "columns"]
    assert lc.fit(lc.Poisson(), "columns", data=frame).params["mu"] == 3.5
    assert lc.ContingencyTable(frame).counts.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("values", [{"columns": [1]}, pd.Series({"columns": 1}), np.ones((2, 2))])
def test_other_containers_are_no_frames(values):
    assert frame_columns(values) is None


@pytest.mark.parametrize("values", [[1, None], pa.array([1, None]), pl.Series([1, None])])
def test_a_list_has_none_for_what_is_missing(values):
    assert as_list(values) == [1, None]
