"""Checks a run against the whole of its store, before anything is reused or written."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from likecore._base.checks import warn
from likecore._engine.drawing.group_tables import GroupedSource
from likecore._engine.drawing.sources import STREAM_VERSION
from likecore._models.identity import digest
from likecore._studies.plan.designs import Design
from likecore._studies.plan.fits import Analysis
from likecore._studies.plan.options import name_of
from likecore._studies.plan.scenarios import Scenario, may_be_grouped
from likecore._studies.recognition.fingerprints import obstacle
from likecore._studies.recognition.user_code import UserCode, grid_functions
from likecore._studies.replicates.jobs import Job
from likecore._studies.replicates.totals import Totals
from likecore._studies.scheduler import Archive
from likecore._studies.stopping import Until
from likecore._studies.storage.agreement import outdated_models, same_estimates, same_sums, same_trial
from likecore._studies.storage.files import read_table, require_pyarrow, set_aside, write_table, write_whole
from likecore._studies.storage.manifest import (
    Entry,
    Manifest,
    Settings,
    new_manifest,
    read_manifest,
    scenario_id,
    values_of,
    write_manifest,
)
from likecore._studies.storage.protocol import Protocol
from likecore._studies.storage.store import Store

Runner: TypeAlias = Callable[[list[Job], int, bool, Archive], list[Totals]]  # of jobs, reps, keep and an archive

_DESIGN = "design.parquet"
_MOST_REDONE = 1_000_000, 2000  # replicates and chunks, in a store of format 1 that is checked by running it again
_VOUCH = "if the results cannot have changed, give assume_unchanged=True, or else use another folder"


def stored_design(folder: Path, design: Design) -> Design:
    """The store's own, if the two differ only by rounding. Its bits choose the random streams."""
    if (table := read_table(folder / _DESIGN)) is None:
        return design
    return design.rounded_as([np.array(each.values, dtype=np.float64) for each in table["values"]])


@dataclass(frozen=True)
class _Rebuilt:
    """A stored scenario, ready to be run again."""

    stored_id: str
    scenario: Scenario
    job: Job


class StoredRun:
    def __init__(
        self, folder: Path, code: UserCode, protocol: Protocol, scenarios: list[Scenario], assume_unchanged: bool
    ) -> None:
        self._folder, self._protocol, self._scenarios = folder, protocol, scenarios
        self._code, self._vouched = code, assume_unchanged
        self._shared, self._functions, self._fingerprints = code.shared, code.functions, code.fingerprints
        # With the functions in the names of the files, two writers that start at once cannot mix their work.
        shared = digest({label: self._fingerprints[label] for label in self._shared})
        self._new_settings: Settings = protocol.settings() | {"functions": shared}

    @contextmanager
    def writing(self, jobs: list[Job], reps: int, until: Until, run: Runner) -> Iterator[Store]:
        """Refuses, and leaves the folder as it was, unless the store's work is what this run would find."""
        old = read_manifest(self._folder) or self._recovered()
        self._require_same_settings(old["settings"])
        store = Store(self._folder, self._manifest_after(old), reps, until)
        if (rebuilt := self._of_another_stream(old, store)) is not None:
            store = Store(self._folder, self._draw_again(old, store, rebuilt, run), reps, until)
        elif old["format_version"] > 1 or (redone := self._redo(store, run)) is None:
            self._require_same_functions(old, store)
            self._require_same_trials(store, jobs)
        elif not all(same_sums(store.furthest[each.stored_id], fresh) for each, fresh in redone):
            manifest = self._replace_work(store, [each for each, _ in redone], run)
            for path in store.files():
                set_aside(path)
            store = Store(self._folder, manifest, reps, until)
        write_manifest(self._folder, store.manifest)
        self._save_design()
        try:
            with store.writing():
                yield store
        finally:
            with suppress(OSError):  # a full disk may be why the run ended
                self._accept_own_changes(store.manifest["settings"])

    def _manifest_after(self, old: Manifest) -> Manifest:
        """Lists this run's scenarios, and then the store's others."""
        manifest = new_manifest(name_of(self._protocol.generator), old["settings"], self._scenarios)
        present = {entry["id"] for entry in manifest["scenarios"]}
        manifest["scenarios"] += [entry for entry in old["scenarios"] if entry["id"] not in present]
        manifest["functions"] = _accepting(old["functions"], self._fingerprints)
        return manifest

    def _recovered(self) -> Manifest:
        """For a folder with no manifest that can be read. The names of its files show whose they are."""
        studies, ids = (
            {path.name.partition("-")[0] for path in self._folder.glob(f"{kind}/*.parquet")}
            for kind in ("totals", "replicates")
        )

        def owns_files(settings: Settings) -> bool:
            if studies:
                return digest(settings) in studies
            return not ids or any(scenario_id(settings, each) in ids for each in self._scenarios)

        first_stream = {"stream_version": STREAM_VERSION}
        for settings in filter(owns_files, [self._new_settings, self._new_settings | first_stream]):
            known = {label: self._fingerprints[label] for label in self._shared if self._fingerprints[label]}
            return new_manifest("", settings, []) | {"functions": _accepting({}, known)}
        if owns_files(settings := self._protocol.settings() | first_stream):
            return new_manifest("", settings, [], version=1)
        raise ValueError(
            f"{self._folder} has lost its manifest, and holds a study with another seed, other settings or other "
            "functions; give those that it was run with, or use another folder"
        )

    def _require_same_settings(self, old: Settings) -> None:
        for name in [*self._new_settings, *old]:
            stored, value = old.get(name), self._new_settings.get(name)
            if name == "stream_version" and self._predates_groups(old):
                continue
            if name != "functions" and json.dumps(stored) != json.dumps(value):
                raise ValueError(
                    f"{self._folder} holds a study with another {name}: {stored}, not {value}; use another folder"
                )

    def _predates_groups(self, old: Settings) -> bool:
        protocol = self._protocol
        return old.get("stream_version") == STREAM_VERSION and may_be_grouped(protocol.generator, protocol.design)

    def _of_another_stream(self, old: Manifest, store: Store) -> list[_Rebuilt] | None:
        """The store's work, if a scenario of its own or of this run is now drawn as tables and was not then."""
        if not self._predates_groups(old["settings"]):
            return None
        # A model's grid has nothing but numbers.
        begun = [entry | {"literal": True} for entry in old["scenarios"] if entry["id"] in store.furthest]
        rebuilt = [each for entry in begun if (each := self._rebuild(entry))]
        scenarios = [*self._scenarios, *(each.scenario for each in rebuilt)]
        return rebuilt if any(isinstance(each.source, GroupedSource) for each in scenarios) else None

    def _draw_again(self, old: Manifest, store: Store, rebuilt: list[_Rebuilt], run: Runner) -> Manifest:
        """The old replicates cannot be drawn any more, so they move to a store of their own."""
        if old["format_version"] > 1:
            self._require_same_functions(old, store)
        files, kept = store.files(), self._folder / f"stream-version-{STREAM_VERSION}"
        if files:
            warn(
                f"{self._folder} was written when samples of counts with a design were drawn in another way, so its "
                f"work is simulated again with new random numbers; load_study('{kept}') has the old results"
            )
            write_manifest(kept, old)
            for path in [*files, self._folder / _DESIGN]:
                with suppress(FileNotFoundError):  # format 1 has no design, and another writer may have come first
                    write_whole(kept / path.relative_to(self._folder), path.read_bytes())
        manifest = self._replace_work(store, rebuilt, run)
        for path in files:
            path.unlink(missing_ok=True)
        return manifest

    def _require_same_functions(self, old: Manifest, store: Store) -> None:
        if self._vouched:
            return
        settings = old["settings"]
        begun = [each for each in self._scenarios if scenario_id(settings, each) in store.furthest]
        used = [*self._shared, *grid_functions(each.values for each in begun)] if store.furthest else []
        for label, found in self._fingerprints.items():
            accepted = old["functions"].get(label)
            if accepted and found and found not in accepted:
                raise ValueError(
                    f"{label} has changed since {self._folder} was written: a function's code, a value that it reads, "
                    f"a package that it calls or the version of Python differs; {_VOUCH}"
                )
            if (label in used or accepted is not None) and not (accepted and found):
                cause = "the store has no record of it" if found else obstacle(self._functions[label])
                raise ValueError(f"{self._folder} cannot tell whether {label} has changed, since {cause}; {_VOUCH}")

    def _require_same_trials(self, store: Store, jobs: list[Job]) -> None:
        """No fingerprint covers likecore, or what a package reads for itself. That would touch every scenario."""
        for index, entry in enumerate(store.manifest["scenarios"]):
            if (stored := store.trials.get(entry["id"])) is None:
                continue
            if index < len(jobs):
                start, which = jobs[index].start, f"scenario {index}"
            elif self._functions and not self._vouched and (rebuilt := self._rebuild(entry)):
                start, which = rebuilt.job.start, f"the stored scenario {entry['values']}"
            else:
                continue
            if not same_trial(stored, start, bool(self._protocol.options.estimands)):
                raise ValueError(
                    f"the first replicates of {which} differ from those in {self._folder}, so a function, something "
                    "that it reads, or likecore has changed; use another folder"
                )

    def _rebuild(self, entry: Entry) -> _Rebuilt | None:
        """None unless the manifest's values are enough."""
        if entry["literal"]:
            with suppress(Exception):  # format 1 does not say which values stand for functions
                [scenario] = self._protocol.scenarios([values_of(entry)])
                return _Rebuilt(entry["id"], scenario, self._protocol.jobs([scenario])[0])
        return None

    def _redo(self, store: Store, run: Runner) -> list[tuple[_Rebuilt, Totals]] | None:
        """Format 1 has no record of functions, so only running them can tell. None if that is too much, or fails."""
        entries = {entry["id"]: entry for entry in store.manifest["scenarios"]}
        if not store.furthest.keys() <= entries.keys():
            return None
        work = {name: store.furthest[name] for name in entries if name in store.furthest}
        replicates = sum(stored.reps for stored in work.values())
        chunks = sum(stored.reps // entries[name]["chunk_size"] for name, stored in work.items())
        if replicates > _MOST_REDONE[0] or chunks > _MOST_REDONE[1]:
            return None
        current = {scenario_id(store.manifest["settings"], each): each for each in self._scenarios}
        redone = []
        for name, stored in work.items():
            own = current.get(name)
            found = _Rebuilt(name, own, self._protocol.jobs([own])[0]) if own else self._rebuild(entries[name])
            if found is None:
                return None
            [fresh] = run([found.job], stored.reps, False, Archive())
            fits = self._protocol.options.fit
            revised = {each for each in outdated_models(stored) if isinstance(fits[each], Analysis)}
            if self._functions and not self._vouched and not same_estimates(stored, fresh, revised):
                raise ValueError(
                    f"the estimates of the scenario {entries[name]['values']} differ from those in {self._folder}, "
                    "so a function or likecore has changed; use another folder, or give assume_unchanged=True to "
                    "replace them"
                )
            redone.append((found, fresh))
        return redone

    def _replace_work(self, old: Store, redone: list[_Rebuilt], run: Runner) -> Manifest:
        """For the same study, as an earlier likecore measured it. The old work stands until the new is whole."""
        scenarios = [each.scenario for each in redone]
        manifest = self._manifest_after(new_manifest("", self._new_settings, scenarios))
        for each in redone:
            reps = old.furthest[each.stored_id].reps
            store = Store(self._folder, new_manifest("", self._new_settings, [each.scenario]), reps)
            with store.writing():
                run([each.job], reps, old.keeps_replicates(each.stored_id), store)
        write_manifest(self._folder, manifest)
        return manifest

    def _save_design(self) -> None:
        design, path = self._protocol.design, self._folder / _DESIGN
        if design is not None and design.arrays() and read_table(path) is None:
            write_table(path, require_pyarrow().table({"values": [each.ravel() for each in design.arrays()]}))

    def _accept_own_changes(self, settings: Settings) -> None:
        """A function that filled a cache, or counted its calls, is still the same function."""
        now = self._code.now()
        manifest = None if now == self._fingerprints else read_manifest(self._folder)
        if manifest and manifest["settings"] == settings:
            write_manifest(self._folder, manifest | {"functions": _accepting(manifest["functions"], now)})


def _accepting(accepted: dict[str, list[str]], fingerprints: dict[str, str | None]) -> dict[str, list[str]]:
    more = {label: sorted({*accepted.get(label, ()), *filter(None, [each])}) for label, each in fingerprints.items()}
    return accepted | more
