"""Classes that a whole batch shares, from strokes or from its appearance."""

from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

import springcut
from springcut import io
from springcut.classes.model import Classes
from springcut.classes.training import learn_classes
from springcut.cli.items import Inputs, Item
from springcut.cli.job import Job, run_jobs
from springcut.cli.names import counted
from springcut.cli.runner import Runner, open_runner
from springcut.cli.settings import Settings


def marker_names(items: Sequence[Item], field: str | None) -> dict[int, str]:
    """Number the classes that polygons name in words, alike in all the files."""
    files = dict.fromkeys(item.markers for item in items if item.markers)
    return io.class_names(list(files), field)


def learn(
    jobs: Sequence[Job], runner: Runner, cluster: Executor | None
) -> Classes | None:
    """Return one set of classes from the images that can be read, if any can.

    Only samples of each image are kept, so memory stays small.
    """
    settings = jobs[0].settings
    teachers = [job for job in jobs if settings.n_classes or job.item.markers]
    found = dict(run_jobs("Learning classes", Job.examples, teachers, runner, cluster))
    examples = [found[job] for job in sorted(found, key=str) if found[job] is not None]
    if not found:
        return None
    if settings.n_classes:
        return named(springcut.fit_classes(examples, settings.n_classes), settings)
    classes = named(learn_classes(examples).named(jobs[0].marker_names), settings)
    if len(examples) < len(jobs):
        runner.say(
            f"Learned from the strokes on {len(examples)} of {len(jobs)} images."
        )
    return classes


def named(classes: Classes, settings: Settings) -> Classes:
    """Add the --names, unless they seem to be meant for other ids."""
    ids, names = set(classes.ids.tolist()), settings.names or {}
    if {*names} - ids and ids - {*names}:
        example = ",".join(f"{number}=..." for number in sorted(ids))
        raise ValueError(f"the classes have other ids: give --names {example}")
    return classes.named({**classes.names, **names})


def save_classes(
    path: Path, inputs: Inputs, settings: Settings, n_threads: int | None
) -> None:
    """Learn classes and write them, unless an image that should teach them fails."""
    _check_replaceable(path)
    with open_runner(n_threads) as runner:
        items = inputs.gather(runner)
        items = [item for item in items if item.markers or not inputs.markers]
        names = marker_names(items, settings.class_field)
        jobs = [Job(item=item, settings=settings, marker_names=names) for item in items]
        classes = None if runner.failed else learn(jobs, runner, None)
        if classes is None or runner.failed:
            runner.closing_remarks.append(f"{path} was not written.")
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        springcut.write_classes(path, classes)
        found = ", ".join(
            f"{n} {classes.names.get(n, '')}".strip() for n in classes.ids
        )
        runner.say(
            f"Learned classes {found} from {counted(len(jobs), 'image')} -> {path}"
        )
        runner.say(f"Apply them: springcut segment INPUT... -o DIR --classes {path}")


def _check_replaceable(path: Path) -> None:
    """Only earlier classes may be replaced: `-o` in front of an image is a slip."""
    if path.exists():
        try:
            springcut.read_classes(path)
        except ValueError:
            raise ValueError(f"{path} exists, and is not a classes file") from None
