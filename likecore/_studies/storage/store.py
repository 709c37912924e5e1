"""A study's checkpoints and replicates on disk.

There is no lock. A file appears whole or not at all, and whichever writer makes it, it holds the same numbers.
"""

import math
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from likecore._base.checks import warn
from likecore._models.identity import digest
from likecore._studies.plan.grids import GridValues
from likecore._studies.replicates.totals import Totals
from likecore._studies.scheduler import Archive
from likecore._studies.stopping import NEVER, Until
from likecore._studies.storage.agreement import UNFINISHED, outdated_models
from likecore._studies.storage.files import is_format_1, read_table, require_pyarrow, set_aside, write_table
from likecore._studies.storage.manifest import MANIFEST, Manifest, read_manifest, values_of

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_KEY_COLUMNS = "model", "estimand", "quantity", "of"
_SAVE_SECONDS = 1.0, 60.0  # the least and the most between checkpoints, which thin out as a run goes on


class Store(Archive):
    """For the scenarios at the head of the manifest, of which `reps` replicates are wanted. Making one only reads."""

    def __init__(self, folder: Path, manifest: Manifest, reps: float = math.inf, until: Until = NEVER) -> None:
        self.folder, self.manifest = folder, manifest
        self.furthest: dict[str, Totals] = {}  # by id, whether or not it is of use for `reps`
        self.trials: dict[str, Totals] = {}  # by id, any checkpoint that is not outdated
        self._study = digest(manifest["settings"])
        self._scenarios = manifest["scenarios"]
        self._ids = [entry["id"] for entry in self._scenarios]
        self._best: dict[str, Totals] = {}
        self._damaged: list[Path] = []
        self._unsaved: dict[tuple[str, bool], Totals] = {}
        self._began = self._saved = time.monotonic()
        self._block_files: dict[str, list[Path]] = {}
        for path in folder.glob("replicates/*.parquet"):  # before the totals, which another writer saves first
            self._block_files.setdefault(path.name.partition("-")[0], []).append(path)
        self._read_totals(reps, until)

    @classmethod
    def for_reading(cls, folder: "str | os.PathLike[str]") -> Self:
        require_pyarrow()
        path = Path(folder).expanduser().absolute()
        if (manifest := read_manifest(path) if path.is_dir() else None) is None:
            if not (path / MANIFEST).is_file():
                raise FileNotFoundError(f"there is no study in {path}: it has no {MANIFEST}")
            raise ValueError(f"{path / MANIFEST} is damaged; running the sweep again repairs it and keeps the work")
        store, cure = cls(path, manifest), "running the sweep again redoes the work"
        if not store._best:
            raise ValueError(f"{path} has no totals: they are lost or damaged, or none has been saved yet; {cure}")
        if store._damaged and (absent := [index for index, name in enumerate(store._ids) if name not in store._best]):
            warn(f"{store._damaged[0]} is damaged, and scenario {absent[0]} has no totals; {cure}")
        return store

    @contextmanager
    def writing(self) -> Iterator[None]:
        for path in [*self._damaged, *self._unchecked_blocks()]:
            set_aside(path)
        try:
            yield
        except BaseException:
            with suppress(OSError):  # a full disk may be the cause
                self._save()
            raise
        self._save()

    def files(self) -> list[Path]:
        """Of all its work."""
        names = {*self._ids, *self.furthest}
        return [*self._checkpoints(), *(path for name in names for path in self._block_files.get(name, ()))]

    def keeps_replicates(self, name: str) -> bool:
        return name in self._block_files

    def finished(self) -> list[tuple[GridValues, Totals]]:
        """The values and totals of each scenario. Those not yet begun have no sums."""
        return [(values_of(entry), self._best.get(entry["id"], Totals(0, {}))) for entry in self._scenarios]

    def resume(self, scenario: int, start: Totals) -> Totals:
        stored = self._best.get(self._ids[scenario])
        return start if stored is None else stored.resumed_as(start)

    def add_totals(self, scenario: int, totals: Totals) -> None:
        # Only whole chunks can be added to, so the last of those is saved as well as a scenario's end.
        entry = self._scenarios[scenario]
        self._unsaved[entry["id"], totals.reps % entry["chunk_size"] == 0] = totals
        now = time.monotonic()
        if now - self._saved > min(max((now - self._began) / 20, _SAVE_SECONDS[0]), _SAVE_SECONDS[1]):
            self._save()

    def has_block(self, scenario: int, first: int, last: int) -> bool:
        table = read_table(self._block_path(scenario, first))
        return table is not None and not _is_outdated(table) and table["rep"][-1].as_py() + 1 >= last

    def add_block(self, scenario: int, first: int, rows: "pd.DataFrame") -> None:
        if self.has_block(scenario, first, int(rows["rep"].iloc[-1]) + 1):
            return  # a scenario that stops early must not shorten it
        if first == 0 and self.manifest["functions"]:
            self._save()  # the trial, by which a later run checks these replicates
        rows.insert(0, "scenario_id", self._ids[scenario])
        table = require_pyarrow().Table.from_pandas(rows, preserve_index=False, nthreads=1)
        write_table(self._block_path(scenario, first), table)

    def blocks(self, scenario: int, reps: int) -> list["pd.DataFrame"]:
        frames, first = [], 0
        stored = self._best.get(self._ids[scenario])
        totals_are_outdated = stored is not None and bool(outdated_models(stored))
        while first < reps and (table := read_table(self._block_path(scenario, first))) is not None:
            if _is_outdated(table) and not totals_are_outdated:
                break
            frame = table.drop_columns("scenario_id").to_pandas()
            frames.append(frame[frame["rep"] < reps])
            first = int(frame["rep"].iloc[-1]) + 1
        return frames

    def _block_path(self, scenario: int, first: int) -> Path:
        return self.folder / "replicates" / f"{self._ids[scenario]}-{first:015d}.parquet"

    def _checkpoints(self) -> list[Path]:
        return sorted(self.folder.glob(f"totals/{self._study}-*.parquet"))

    def _unchecked_blocks(self) -> list[Path]:
        """Those of a user's functions that have no totals, and so no trial. They must be simulated again anyway."""
        names = set(self._ids) - self.furthest.keys() if self.manifest["functions"] else ()
        return [path for name in names for path in self._block_files.get(name, ())]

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

    def _read_totals(self, wanted: float, until: Until) -> None:
        """Finds each scenario's most advanced checkpoint, and the most advanced from which `wanted` can be reached."""
        sizes = {entry["id"]: entry["chunk_size"] for entry in self._scenarios}
        for path in self._checkpoints():
            if (table := read_table(path)) is None:
                self._damaged.append(path)
                continue
            checkpoints: dict[tuple[str, int], Totals] = {}
            columns = (table[name].to_pylist() for name in ("scenario_id", "reps", *_KEY_COLUMNS, "sums"))
            for name, reps, *key, values in zip(*columns, strict=True):
                checkpoints.setdefault((name, reps), Totals(reps, {})).sums[tuple(key)] = tuple(values)
            for (name, reps), totals in checkpoints.items():
                is_current = not outdated_models(totals)
                if is_current:
                    self.trials[name] = totals
                _keep_better(self.furthest, name, totals)
                leads_on = reps == wanted or (reps < wanted and reps % sizes.get(name, 1) == 0)
                if name in sizes and (wanted == math.inf or (is_current and leads_on and until.may_follow(totals))):
                    _keep_better(self._best, name, totals)


def _keep_better(best: dict[str, Totals], name: str, totals: Totals) -> None:
    """Outdated totals stand until new ones have come as far."""
    best[name] = max(best.get(name, totals), totals, key=lambda each: (each.reps, not outdated_models(each)))


def _is_outdated(block: "pa.Table") -> bool:
    return is_format_1(block) and any(status in UNFINISHED for status in block["status"].unique().to_pylist())
