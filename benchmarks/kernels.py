"""How close the main kernels come to one core's memory bandwidth and arithmetic peak.

    python benchmarks/kernels.py

The limits are measured too: adding one long float32 array to another in place, and
BLAS's float32 product of large square matrices. Bytes are the least that must move.
"""

import timeit

import numpy as np
import skimage

import springcut
from springcut.core.scene import as_scene
from springcut.core.threads import serial_blas, thread_limit
from springcut.graph.completion import _ray, complete_areas
from springcut.learned.convolution import Layer
from springcut.methods import Points
from springcut.spectral.blocks import empty_block
from springcut.spectral.level import make_level, residual
from springcut.spectral.weights import read_weights, row_sums


def seconds(work):
    work()
    return min(timeit.repeat(work, number=1, repeat=5))


def limits():
    """Return bytes and operations a second."""
    one, other = np.ones((2, 2**26), np.float32)
    square = np.ones((1536, 1536), np.float32)
    return (
        3 * one.nbytes / seconds(lambda: np.add(one, other, out=one)),
        2 * len(square) ** 3 / seconds(lambda: square @ square),
    )


def block_product(width=24):
    rows = read_weights(springcut.pixel_graph(skimage.data.rocket()), False)
    degree = row_sums(rows)
    level = make_level(rows, 1 / degree, degree, np.dtype(np.float32))
    block, out = (empty_block(level.size, width, level.dtype) for _ in range(2))
    block[:] = np.random.default_rng(0).random(block.shape)
    n_bytes = sum(array.nbytes for array in (*level.affinities, block, out))
    spent = seconds(lambda: residual(level, block, 0.0, out))
    return spent, n_bytes, 3 * width * rows.data.size


def convolution(height, width, depth):
    rng = np.random.default_rng(0)
    maps = rng.random((height, width, depth), np.float32)
    filters = rng.random((9 * depth, depth), np.float32)
    layer = Layer.of(filters, filters[0])
    spent = seconds(lambda: layer(maps, residual=True))
    # Winograd's products are a quarter of the plain sum's.
    return spent, 2 * maps.nbytes, 2 * height * width * filters.size / 4


def area_completion(length=10):
    links = Points(length=0).cues(as_scene(skimage.data.rocket()[:128, :192])).links
    n_steps = sum(len(_ray(*step, length)) for step in links.offsets.tolist())
    spent = seconds(lambda: complete_areas(links, length))
    return spent, 2 * links.weights.nbytes, 2 * n_steps * links.weights[..., 0].size


KERNELS = {
    "Sparse block product, 24 vectors, 427×640": block_product,
    "Convolution, 16 filters, 336×496": lambda: convolution(336, 496, 16),
    "Convolution, 32 filters, 168×248": lambda: convolution(168, 248, 32),
    "Convolution, 64 filters, 42×62": lambda: convolution(42, 62, 64),
    "Area completion, R = 16, 128×192": area_completion,
}


def main():
    with thread_limit(1), serial_blas:
        bandwidth, peak = limits()
        print(f"One core: {bandwidth / 1e9:.0f} GB/s, {peak / 1e9:.0f} GFLOP/s\n")
        print("| Kernel | ms | GB/s | Of bandwidth | GFLOP/s | Of peak |")
        print("|---" * 6 + "|")
        for name, measure in KERNELS.items():
            spent, n_bytes, n_operations = measure()
            moved, done = n_bytes / spent, n_operations / spent
            print(
                f"| {name} | {spent * 1e3:.1f} | {moved / 1e9:.1f} | "
                f"{moved / bandwidth:.0%} | {done / 1e9:.1f} | {done / peak:.0%} |"
            )


if __name__ == "__main__":
    main()
