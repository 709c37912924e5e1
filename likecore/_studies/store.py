"""A study on disk. docs/store.md describes the format, which every later version must be able to read.

There is no lock. A file appears whole or not at all, and whichever writer makes it, it holds the same numbers.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from likecore._models.identity import digest
from likecore._studies.files import read_table, require_pyarrow, set_aside, write_table
from likecore._studies.manifest import MANIFEST, Manifest, from_json, read_manifest, write_manifest
from likecore._studies.scenarios import GridValues
from likecore._studies.scheduler import Archive
from likecore._studies.totals import TRIAL, Totals

if TYPE_CHECKING:
    import pandas as pd

_KEY_COLUMNS = "model", "estimand", "quantity", "of"
_SAVE_SECONDS = 1.0, 60.0  # the least and the most between checkpoints, which thin out as a run goes on


class Store(Archive):
    """For the scenarios at the head of the manifest, of which `reps` replicates are wanted."""

    def __init__(self, folder: Path, manifest: Manifest, reps: float) -> None:
        self.folder, self.manifest, self._reps = folder, manifest, reps
        self._study = digest(manifest["settings"])
        self._scenarios = manifest["scenarios"]
        self._ids = [entry["id"] for entry in self._scenarios]
        self._best: dict[str, Totals] = {}
        self._damaged: list[Path] = []
        self._unsaved: dict[tuple[str, bool], Totals] = {}
        self._began = self._saved = time.monotonic()

    @classmethod
    def for_reading(cls, folder: "str | os.PathLike[str]") -> Self:
        require_pyarrow()
        path = Path(folder).expanduser().absolute()
        if not (path / MANIFEST).is_file():
            raise FileNotFoundError(f"there is no study in {path}: it has no {MANIFEST}")
        if (manifest := read_manifest(path)) is None:
            raise ValueError(f"{path / MANIFEST} is damaged; running the sweep again repairs it and keeps the work")
        store = cls(path, manifest, float("inf"))
        store._read_totals(resuming=False)
        return store

    @classmethod
    def for_writing(cls, folder: Path, manifest: Manifest, starts: list[Totals], reps: int) -> Self:
        """Changes nothing, so that a refusal leaves the folder as it was."""
        store = cls(folder, manifest, reps)
        latest = store._read_totals(resuming=True)
        firsts: dict[str, int] = {}
        for index, start in enumerate(starts):
            name = store._ids[index]
            first = firsts.setdefault(name, index)
            if first != index and not store._same_trial(starts[first], start):
                raise ValueError(
                    f"a store cannot tell scenarios {first} and {index} apart, since it knows a function by its name; "
                    "give the functions in the grid different names"
                )
            if name in latest and not store._same_trial(latest[name], start):
                raise ValueError(
                    f"the first replicates of scenario {index} differ from those in {folder}, so a model, a function "
                    "or the random stream has changed; use another folder"
                )
        return store

    @contextmanager
    def writing(self) -> Iterator[None]:
        write_manifest(self.folder, self.manifest)
        for path in self._damaged:
            set_aside(path)
        try:
            yield
        except BaseException:
            with suppress(OSError):  # a full disk may be the cause
                self._save()
            raise
        self._save()

    def finished(self) -> list[tuple[GridValues, Totals]]:
        """The values and totals of each scenario. Those not yet begun have no sums."""
        return [(from_json(entry["values"]), self._best.get(entry["id"], Totals(0, {}))) for entry in self._scenarios]

    def resume(self, scenario: int, start: Totals) -> Totals:
        return self._best.get(self._ids[scenario], start)

    def add_totals(self, scenario: int, totals: Totals) -> None:
        # Only whole chunks can be added to, so the last of those is saved as well as a scenario's end.
        entry = self._scenarios[scenario]
        self._unsaved[entry["id"], totals.reps % entry["chunk_size"] == 0] = totals
        now = time.monotonic()
        if now - self._saved > min(max((now - self._began) / 20, _SAVE_SECONDS[0]), _SAVE_SECONDS[1]):
            self._save()

    def has_block(self, scenario: int, first: int, last: int) -> bool:
        table = read_table(self._block_path(scenario, first))
        return table is not None and table["rep"][-1].as_py() + 1 >= last

    def add_block(self, scenario: int, first: int, rows: "pd.DataFrame") -> None:
        rows.insert(0, "scenario_id", self._ids[scenario])
        table = require_pyarrow().Table.from_pandas(rows, preserve_index=False, nthreads=1)
        write_table(self._block_path(scenario, first), table.replace_schema_metadata())

    def blocks(self, scenario: int, reps: int) -> list["pd.DataFrame"]:
        frames, first = [], 0
        while first < reps and (table := read_table(self._block_path(scenario, first))) is not None:
            frame = table.drop_columns("scenario_id").to_pandas()
            frames.append(frame[frame["rep"] < reps])
            first = int(frame["rep"].iloc[-1]) + 1
        return frames

    def _block_path(self, scenario: int, first: int) -> Path:
        return self.folder / "replicates" / f"{self._ids[scenario]}-{first:015d}.parquet"

    def _save(self) -> None:
        if self._unsaved:
            arrow = require_pyarrow()
            rows = [
                (name, totals.reps, *key, values)
                for (name, _), totals in self._unsaved.items()
                for key, values in totals.sums.items()
            ]
            kinds = {"scenario_id": arrow.string(), "reps": arrow.int64()} | dict.fromkeys(_KEY_COLUMNS, arrow.string())
            schema = arrow.schema(kinds | {"sums": arrow.list_(arrow.float64())})
            table = arrow.table(list(map(list, zip(*rows, strict=True))), schema=schema)
            write_table(self.folder / "totals" / f"{self._study}-{uuid.uuid4().hex}.parquet", table)
            self._unsaved.clear()
        self._saved = time.monotonic()

    def _read_totals(self, *, resuming: bool) -> dict[str, Totals]:
        """Finds each scenario's most advanced checkpoint that is of use, and returns any one of each."""
        sizes, latest = {entry["id"]: entry["chunk_size"] for entry in self._scenarios}, {}
        for path in sorted(self.folder.glob(f"totals/{self._study}-*.parquet")):
            if (table := read_table(path)) is None:
                self._damaged.append(path)
                continue
            checkpoints: dict[tuple[str, int], Totals] = {}
            columns = (table[name].to_pylist() for name in ("scenario_id", "reps", *_KEY_COLUMNS, "sums"))
            for name, reps, *key, values in zip(*columns, strict=True):
                checkpoints.setdefault((name, reps), Totals(reps, {})).sums[tuple(key)] = tuple(values)
            for (name, reps), totals in checkpoints.items():
                latest[name] = totals
                usable = name in sizes and (not resuming or reps == self._reps or reps % sizes[name] == 0)
                if usable and self._best.get(name, Totals(0, {})).reps < reps <= self._reps:
                    self._best[name] = totals
        return latest

    def _same_trial(self, stored: Totals, fresh: Totals) -> bool:
        """To a tolerance, since a study may move to a machine that rounds differently."""
        old, new = stored.truths(), fresh.truths()
        if list(old) != list(new) or len(stored.sums[TRIAL]) != len(fresh.sums[TRIAL]):
            return False
        values = [[truth.value for truth in each.values()] for each in (old, new)]
        # A store may hold estimands' standard errors from a single difference, which has as few as four digits.
        tolerance = 1e-3 if self.manifest["settings"]["estimands"] else 1e-5
        same_values = np.allclose(values[0], values[1], rtol=1e-5, atol=0, equal_nan=True)
        return same_values and np.allclose(stored.sums[TRIAL], fresh.sums[TRIAL], rtol=tolerance, atol=0)
