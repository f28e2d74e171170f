"""What `segment` and `cut` do with each finished image, and at the end of a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from springcut.cli.folder import OutputFolder
from springcut.cli.manifest import Entry
from springcut.cli.names import counted
from springcut.cli.runner import Runner
from springcut.cli.saving import Outcome
from springcut.cli.tables import update_tables


@contextmanager
def open_folder(path: Path, runner: Runner) -> Iterator[OutputFolder]:
    """Yield an output folder. However the run ends, its tables agree with its files."""
    with closing(OutputFolder(path)) as folder:
        try:
            yield folder
        finally:
            if folder.has_claims:
                update_tables(folder, runner)


def publish(
    key: object, entry: Entry, outcome: Outcome, folder: OutputFolder, runner: Runner
) -> None:
    """Move one image's results into place, and print its line."""
    with runner.reporting(key):
        entry = replace(entry, **outcome.found)
        remarks = [remark.fact for remark in outcome.remarks if remark.fact]
        remarks += folder.publish(entry, outcome.files)
        runner.closing_remarks += [remark.advice for remark in outcome.remarks]
        line = f"{key}: {counted(entry.regions, entry.recipe.get('objects', 'region'))}"
        if n_present := sum(area > 0 for _, area in entry.classes):
            line += f" in {counted(n_present, 'class', 'classes')}"
        line += f" -> {folder.path / outcome.files[0]}"
        if len(outcome.files) > 1:
            line += f" and {len(outcome.files) - 1} more"
        runner.say(f"{line} ({'; '.join(remarks)})" if remarks else line)
