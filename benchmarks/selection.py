"""Mean IoU and time of `Analysis.select` on photographs with one masked object each.

The box is the mask's own. Each click is the point deepest inside the missed area or
the wrongly included one, whichever is deeper.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import springcut

N_CLICKS = 5
WORSE = 0.05  # A loss of IoU that a user would mind.


def iou(mask, truth):
    return np.sum(mask & truth) / np.sum(mask | truth)


def box_of(mask):
    (window,) = ndimage.find_objects(mask.view(np.uint8))
    return np.array([side.start for side in window] + [side.stop for side in window])


def deepest(area):
    """Return the depth and place of the point farthest from an area's edge."""
    if not area.any():
        return 0, None
    top, left, bottom, right = box_of(area)
    depth = ndimage.distance_transform_edt(np.pad(area[top:bottom, left:right], 1))
    row, col = np.unravel_index(depth.argmax(), depth.shape)
    return depth.max(), (top + row - 1, left + col - 1)


def trial(select, truth):
    """Return the IoU of the box and after each click, and the seconds of each call."""
    inside, outside, scores, seconds = [], [], [], []

    def ask(**prompt):
        start = time.perf_counter()
        mask = select(**prompt)
        seconds.append(time.perf_counter() - start)
        scores.append(iou(mask, truth))
        return mask

    ask(box=box_of(truth))
    mask = np.zeros_like(truth)
    for _ in range(N_CLICKS):
        (missed, hit), (extra, miss) = deepest(truth & ~mask), deepest(mask & ~truth)
        if extra > missed:
            outside.append(miss)
        elif missed:
            inside.append(hit)
        mask = ask(inside=inside, outside=outside)
        assert all(mask[at] for at in inside) and not any(mask[at] for at in outside)
    return scores, seconds


def report(trials):
    scores, seconds = np.array(trials).transpose(1, 0, 2)
    print("| Box | 1 click | 2 | 3 | 4 | 5 |\n|---|---|---|---|---|---|")
    print("|", " | ".join(f"{each:.3f}" for each in scores.mean(axis=0)), "|")
    losses = -np.diff(scores[:, 1:])
    print(
        f"{np.mean(losses > WORSE):.1%} of further clicks lose over {WORSE} IoU; "
        f"the worst loses {losses.max():.2f}."
    )
    median, slow = 1000 * np.percentile(seconds[:, 1:], [50, 99])
    print(
        f"A click takes {median:.1f} ms (99% within {slow:.1f}); the first call, which "
        f"builds the graph, {1000 * np.median(seconds[:, 0]):.0f} ms."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds clicks/val")
    folder = parser.parse_args().data / "clicks" / "val"
    trials = []
    for path in sorted((folder / "images").iterdir()):
        analysis = springcut.analyse(springcut.read_image(path))
        analysis.hierarchy.cut()  # Solved before the clock starts.
        truth = springcut.io.read_labels(folder / "labels" / f"{path.stem}.png") > 0
        trials.append(trial(analysis.select, truth))
    report(trials)


if __name__ == "__main__":
    main()
