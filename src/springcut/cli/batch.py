"""From the paths on the command line to a folder of results."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import springcut
from springcut.classes.model import Classes
from springcut.cli.folder import OutputFolder, solving_part
from springcut.cli.items import Inputs, Item
from springcut.cli.job import Job, run_jobs
from springcut.cli.learning import learn, marker_names, named
from springcut.cli.manifest import Entry, Stamp, input_stamp
from springcut.cli.names import SUFFIXES, candidates, counted, folded, next_door
from springcut.cli.publishing import open_folder, publish
from springcut.cli.runner import Runner, open_runner
from springcut.cli.settings import Settings, as_words, recipe_of
from springcut.cli.tables import print_fractions
from springcut.io.paths import require_extra

_INDICES = "series", "time", "plane"  # An entry has them as its part.
_TEACHING = "n_classes", "markers", "class_field"
_OBJECTS = {"Particles": "particle", "Grains": "grain"}


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The images of one run, and what is to be done with them."""

    inputs: Inputs
    output: Path
    settings: Settings
    save: tuple[str, ...] = ()
    classes_file: Path | None = None
    skip_finished: bool = False
    n_threads: int | None = None
    scheduler: str | None = None

    def run(self) -> None:
        """Segment every image; a bad one is named, and fails the command at the end."""
        self.settings.check_saving(self.save)
        file = self.classes_file
        classes = named(springcut.read_classes(file), self.settings) if file else None
        with _connect(self.scheduler) as cluster, open_runner(self.n_threads) as runner:
            jobs = self._jobs(self.inputs.gather(runner, self.output), classes, runner)
            with open_folder(self.output, runner) as folder:
                entries = self._claim(jobs, folder)
                self._work(entries, folder, runner, cluster)
            failed = {str(key) for key in runner.failed}
            done = [e.name for job, e in entries.items() if str(job) not in failed]
            print_fractions([folder.manifest.entries[folded(name)] for name in done])

    @property
    def _has_classes(self) -> bool:
        return bool(self.settings.n_classes or self.classes_file or self.inputs.markers)

    @property
    def _objects(self) -> str | None:
        """The word for one of the objects that the run finds, if it finds objects."""
        if self._has_classes or self.settings.superpixels:
            return None
        return _OBJECTS.get(type(self.settings.method).__name__)

    def _jobs(
        self, items: list[Item], classes: Classes | None, runner: Runner
    ) -> list[Job]:
        kinds = self.save or ("labels", "overlay", *["csv"] * bool(self._objects))
        names, jobs = marker_names(items, self.settings.class_field), []
        for item in items:
            job = Job(
                item=item,
                settings=self.settings,
                kinds=kinds,
                classes=classes,
                marker_names=names,
            )
            with runner.reporting(job):
                jobs.append(job.checked(has_classes=self._has_classes))
        if self.inputs.markers and not any(job.item.markers for job in jobs):
            return []  # Those with strokes have failed, and nothing teaches the rest.
        return jobs

    def _claim(self, jobs: list[Job], folder: OutputFolder) -> dict[Job, Entry]:
        """Name every job's results, and return what the manifest is to say of each."""
        shared = recipe_of(self.settings) | {"objects": self._objects}
        shared["version"] = version("springcut")
        stamp = cache(input_stamp)  # A file may hold thousands of time points.
        planned = [_planned(job.item, shared, stamp, folder) for job in jobs]
        if class_set := _class_set(jobs, [entry for entry, _ in planned]):
            for entry, _ in planned:
                entry.recipe["class_set"] = class_set
        inputs = [p for j in jobs for p in (*j.item.files, j.item.mask, j.item.markers)]
        kinds = {kind for job in jobs for kind in job.kinds}
        entries = folder.claim(planned, kinds, filter(None, inputs))
        return {
            replace(
                job,
                name=entry.name,
                scratch=folder.drafts,
                command=self._command(job, entry.name),
            ): entry
            for job, entry in zip(jobs, entries, strict=True)
        }

    def _work(
        self,
        entries: dict[Job, Entry],
        folder: OutputFolder,
        runner: Runner,
        cluster: Executor | None,
    ) -> None:
        due = [
            job
            for job, entry in entries.items()
            if not (self.skip_finished and folder.is_finished(entry, job.kinds))
        ]
        if n_skipped := len(entries) - len(due):
            runner.say(f"Skipping {counted(n_skipped, 'finished image')}.")
        ready = {job: entries[job] for job in due}
        if due and _must_learn(list(entries)):
            classes = learn(list(entries), runner, cluster)
            failed = set(runner.failed)
            ready = {
                replace(job, classes=classes): entry
                for job, entry in ready.items()
                if job not in failed
            }
        for job, outcome in run_jobs(
            "Segmenting", Job.save, list(ready), runner, cluster
        ):
            publish(job, ready[job], outcome, folder, runner)

    def _command(self, job: Job, name: str) -> tuple[str, ...]:
        """Return the words that make this image's hierarchy again, or cut it."""
        item = job.item
        reading = item.words()
        if "hierarchy" in job.kinds and len(item.files) == 1:
            tree = self.output / (name + SUFFIXES["hierarchy"][0])
            words = ["cut", tree, "--image", item.path, *reading]
        else:
            others = as_words({"stack": len(item.files) > 1, "mask": item.mask})
            words = ["segment", *item.files, *self.settings.words(), *reading, *others]
        return tuple(map(str, ["springcut", *words, "-o", next_door(self.output)]))


def _planned(
    item: Item,
    shared: dict[str, Any],
    stamp: Callable[..., Stamp],
    folder: OutputFolder,
) -> tuple[Entry, list[str]]:
    """Return an image's entry, as yet unnamed, and the names that it may take."""
    sources = [folder.manifest.relative(path) for path in item.files]
    recipe = {k: v for k, v in recipe_of(item.options).items() if k not in _INDICES}
    recipe |= shared | {"mask": stamp(item.mask), "markers": stamp(item.markers)}
    entry = Entry(
        source=sources[0] if len(sources) == 1 else sorted(sources),
        part=item.part,
        stamp=stamp(*item.files),
        recipe={key: value for key, value in recipe.items() if value is not None},
        index=dict(item.index),
    )
    return entry, candidates(item.path, item.part)


def _must_learn(jobs: Sequence[Job]) -> bool:
    """Whether the images share classes that are yet to be found.

    They do not if each is a file of its own, with a stroke file of its own.
    """
    if len(jobs) < 2 or jobs[0].settings.n_classes:
        return len(jobs) > 1
    marked = {job.item.markers for job in jobs} - {None}
    return 0 < len(marked) < len(jobs)


def _class_set(jobs: Sequence[Job], entries: Sequence[Entry]) -> str | None:
    """Name the classes by all that decides them, unless they are an image's markers."""
    if jobs and jobs[0].classes is not None:
        return jobs[0].classes.fingerprint[:8]
    if not (jobs and jobs[0].settings.n_classes) and not _must_learn(jobs):
        return None
    lessons = [
        repr([entry.stamp, entry.part, solving_part(entry.recipe)])
        + repr([entry.recipe.get(key) for key in _TEACHING])
        for entry in entries
        if {"n_classes", "markers"} & {*entry.recipe}
    ]
    return sha256(repr(sorted(lessons)).encode()).hexdigest()[:8]


@contextmanager
def _connect(address: str | None) -> Iterator[Executor | None]:
    """Make a scheduler's cluster the current one, and yield a way to send it jobs."""
    if address is None:
        yield None
        return
    require_extra("large", "--scheduler", "dask", "distributed", "zarr")
    from distributed import Client

    with Client(address) as client:
        yield client.get_executor(pure=False)
