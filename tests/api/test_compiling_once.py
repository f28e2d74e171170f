"""Another dtype, layout or a read-only input must not compile any kernel again."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import skimage
from numba.extending import is_jitted
from scipy import sparse

import springcut
from springcut.cli.names import CLASS_KINDS, SUFFIXES
from springcut.cli.saving import Result
from springcut.cli.settings import Settings
from springcut.methods import METHODS, Auto, Rgb


def signatures():
    return {
        f"{name}.{attribute}{signature}"
        for name, module in list(sys.modules.items())
        if name.startswith("springcut.")
        for attribute, value in list(vars(module).items())
        if is_jitted(value)
        for signature in value.signatures
    }


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def strided(array):
    return np.repeat(array, 2, axis=0)[::2]


FORMS = (
    lambda array: array.astype(np.int64),
    lambda array: np.asfortranarray(array, np.uint16),
    lambda array: strided(array.astype(">i4")),
    frozen,
)


def use_images(form, folder):
    image = form(skimage.data.coffee()[::12, ::12])
    mask = form(np.tri(*image.shape[:2], 20, np.uint8)) > 0
    markers = form(np.eye(*mask.shape, dtype=np.uint8) * np.uint8(range(50)))
    for method in *METHODS, Rgb(working_pixels=900), Auto(detail=1.5):
        analysis = springcut.analyse(image, method=method, mask=frozen(mask))
    analysis.segment(markers=markers, min_size=5)
    analysis.segment(n_classes=2)
    labels = form(analysis.segment(n_segments=4))
    springcut.evaluate.score_image(labels, [form(markers + 1)])
    Result(
        title="",
        labels=labels,
        hierarchy=analysis.hierarchy,
        metadata={},
        settings=Settings(),
        n_valid=labels.size,
        image=analysis.image,
        boundaries=analysis.boundaries,
    ).save(list({*SUFFIXES} - CLASS_KINDS - {"gpkg"}), folder, "result")


def use_weights(dtype, index, form):
    graph = springcut.pixel_graph(skimage.data.coffee()[:30, :40])
    parts = np.ceil(graph.data * 9).astype(dtype), graph.indices, graph.indptr
    data, indices, indptr = form(parts[0]), *(form(p.astype(index)) for p in parts[1:])
    springcut.normal_modes(sparse.csr_array((data, indices, indptr), graph.shape))


def added_signatures(folder):
    use_images(np.array, folder)
    for dtype in np.float32, np.float64:  # Weights are read in place in either.
        use_weights(dtype, np.int32, np.array)
    before = signatures()
    for form in FORMS:
        use_images(form, folder)
    springcut.segment(skimage.img_as_float(skimage.data.coffee()[:40, :50, 0]).T)
    for dtype in np.float32, np.float64, np.int64, bool:
        for index, form in (np.int32, frozen), (np.int64, strided):
            use_weights(dtype, index, form)
    return before, signatures() - before


def test_no_kernel_gains_a_signature(tmp_path):
    # In this process, other tests could have added the signatures already.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        before, added = pool.submit(added_signatures, tmp_path).result()
    assert len(before) > 40
    assert not added
