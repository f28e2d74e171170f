"""From the paths on the command line to a folder of results."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import springcut
from springcut.cli.fractions import report_fractions
from springcut.cli.inputs import Companions, find_images
from springcut.cli.job import Request, Settings, describe_file, segment_file
from springcut.cli.large import connect, from_anywhere, needs_tiles, segment_in_tiles
from springcut.cli.ledger import Ledger, stamp
from springcut.cli.names import result_names
from springcut.cli.saving import Outcome
from springcut.cli.workshop import Workshop, counted, open_workshop
from springcut.core.image import MAX_PIXELS
from springcut.io.reading import count_values


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The images of one run, and what is to be done with them."""

    inputs: Sequence[Path]
    output: Path
    settings: Settings
    mask: Path | None = None
    markers: Path | None = None
    skip_finished: bool = False
    n_threads: int | None = None
    scheduler: str | None = None

    def run(self) -> None:
        """Segment every image; a bad one is named, and fails the command at the end."""
        masks = Companions(self.mask, "mask")
        markers = Companions(self.markers, "markers")
        excluded = [self.output, *masks.not_images(), *markers.not_images()]
        sources = find_images(self.inputs, excluded)
        ledger = Ledger(self.output)
        inputs = sources + masks.files + markers.files
        names = result_names(sources, self.output, inputs, ledger.is_free)
        with (
            connect(self.scheduler) as cluster,
            open_workshop(self.output, self.n_threads) as shop,
        ):
            requests = {}
            for source, name in zip(sources, names, strict=True):
                with shop.reporting(source):
                    request = Request(
                        source=source,
                        name=name,
                        settings=self.settings,
                        mask=masks.of(source),
                        markers=markers.of(source),
                    )
                    request = replace(request, in_tiles=needs_tiles(request))
                    requests[source] = from_anywhere(request) if cluster else request
            self._work(requests, shop, ledger, cluster)

    def _work(
        self,
        requests: dict[Path, Request],
        shop: Workshop,
        ledger: Ledger,
        cluster: Executor | None,
    ) -> None:
        recipes = _recipes(requests)
        waiting = [
            source
            for source, request in requests.items()
            if not self.skip_finished
            or not ledger.is_finished(request.name, source, recipes[source])
        ]
        if n_skipped := len(requests) - len(waiting):
            shop.say(
                f"Skipping {counted(n_skipped, 'finished image', 'finished images')}."
            )
        sizes = _sizes(requests)
        if self.settings.n_classes and len(requests) > 1 and waiting:
            requests = _with_classes(
                requests, self.settings.n_classes, shop, sizes, cluster
            )
        due = {source: requests[source] for source in waiting if source in requests}
        for source, outcome in _segment_all(due, shop, sizes, cluster):
            with shop.reporting(source):
                shop.publish(source, outcome)
                ledger.add(requests[source].name, source, recipes[source], outcome)
        failed = set(shop.failed)
        done = {each.name for source, each in requests.items() if source not in failed}
        report_fractions(ledger, done)


def _segment_all(
    requests: dict[Path, Request],
    shop: Workshop,
    sizes: dict[Path, int],
    cluster: Executor | None,
) -> Iterator[tuple[Path, Outcome]]:
    """Run the ordinary images, then one by one those that are spread out in tiles."""
    whole, tiled = {}, {}
    for source, request in requests.items():
        if request.in_tiles:
            tiled[source] = partial(segment_in_tiles, request, shop.drafts, shop.bar)
        else:
            whole[source] = partial(segment_file, request, shop.drafts)
    yield from shop.run("Segmenting", whole, sizes, cluster)
    yield from shop.run("Segmenting in tiles", tiled, dict.fromkeys(tiled, MAX_PIXELS))


def _with_classes(
    requests: dict[Path, Request],
    n_classes: int,
    shop: Workshop,
    sizes: dict[Path, int],
    cluster: Executor | None,
) -> dict[Path, Request]:
    """Fit one set of classes to all the images that can be read.

    Only summaries are kept, so memory stays small; each image is then solved again.
    """
    jobs = {source: partial(describe_file, each) for source, each in requests.items()}
    found = dict(shop.run("Finding classes", jobs, sizes, cluster))
    if not found:
        return {}
    classes = springcut.fit_classes(
        [found[source] for source in sorted(found)], n_classes
    )
    return {source: replace(requests[source], classes=classes) for source in found}


def _recipes(requests: dict[Path, Request]) -> dict[Path, dict[str, Any]]:
    """Return all that decides each image's results, other than the image itself."""
    everything = sorted(repr((stamp(s), stamp(r.mask))) for s, r in requests.items())
    class_set = sha256(repr(everything).encode()).hexdigest()[:8]
    return {
        source: {
            "settings": repr(request.settings),
            "mask": stamp(request.mask),
            "markers": stamp(request.markers),
            "class_set": class_set if request.settings.n_classes else None,
        }
        for source, request in requests.items()
    }


def _sizes(requests: dict[Path, Request]) -> dict[Path, int]:
    """Return each image's pixels, counting every three bands as a pixel."""
    sizes = {}
    for source, request in requests.items():
        with suppress(ValueError, OSError):  # Its job will say what is wrong.
            settings = request.settings
            n_pixels, n_bands = count_values(source, settings.plane, settings.bands)
            sizes[source] = n_pixels * max(3, n_bands) // 3
    return sizes
