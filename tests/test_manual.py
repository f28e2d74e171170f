"""The examples in the manual and in the docstrings run."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import dask.array
import numpy as np
import PIL.Image
import pytest
import tifffile
from click.testing import CliRunner
from scipy.io import savemat
from skimage import data as samples

import springcut
from springcut.cli import main
from springcut.core.image import as_image
from springcut.evaluate import score_image, summarise

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PACKAGE = Path(springcut.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )


@pytest.fixture(scope="module")
def session():
    """The variables that the examples take for granted."""
    image = as_image(samples.coffee()[::4, ::4])
    tree = springcut.region_hierarchy(image)
    return {
        "springcut": springcut,
        "image": image,
        "images": [image, image.pixels[::-1]],
        "dask_array": dask.array.from_array(image.pixels.repeat(2, 0).repeat(2, 1)),
        "tree": tree,
        "labels": tree.cut(),
        "weights": springcut.pixel_graph(image.pixels[:30, :40]),
        "summarise": summarise,
        "scores": [score_image(tree, tree.cut(n_segments=4))],
    }


@pytest.fixture
def users_folder(tmp_path, monkeypatch, session):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    photo, labels = session["image"].pixels, session["labels"].astype(np.uint8)
    pictures = {
        "photo.jpg": photo,
        "micrographs/a.png": samples.coins()[:90, :120],
        "micrographs/b.png": samples.coins()[90:180, :120],
        "strokes.png": labels * (np.indices(labels.shape)[0] == 50),
        "field.png": labels > 1,
        "land.tif": labels > 1,
    }
    truth = np.array([[{"Segmentation": labels}]])
    Path("BSDS500/groundTruth/val").mkdir(parents=True)
    for name in ("3096", "8023"):
        pictures[f"BSDS500/images/val/{name}.jpg"] = photo
        pictures[f"out/{name}.labels.png"] = labels
        savemat(f"BSDS500/groundTruth/val/{name}.mat", {"groundTruth": truth})
    pictures["out/photo.labels.png"] = labels
    savemat("BSDS500/groundTruth/val/photo.mat", {"groundTruth": truth})
    for name, pixels in pictures.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(pixels).save(name)
    bands = np.dstack([photo, photo[..., 0] // 2])
    tifffile.imwrite(
        "scene.tif", bands, photometric="minisblack", planarconfig="contig"
    )
    tifffile.imwrite("slide.svs", photo)


class ShownOutput(doctest.OutputChecker):
    """Compares output only where the example shows some."""

    def check_output(self, want, got, optionflags):
        return not want or super().check_output(want, got, optionflags)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples_run(page, users_folder, session):
    names = dict(session)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_command_examples_succeed(page, users_folder):
    lines = "".join(blocks(ROOT / page, "sh")).splitlines()
    commands = [
        shlex.split(line, comments=True)
        for line in lines
        if line.startswith("springcut ")
    ]
    assert commands
    Path("out/photo.labels.png").unlink()  # It would be spared as the user's own.
    for words in commands:
        result = CliRunner().invoke(main, words[1:])
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples_hold(module, users_folder, session):
    runner = doctest.DocTestRunner(ShownOutput())
    finder = doctest.DocTestFinder()
    for example in finder.find(importlib.import_module(module), extraglobs=session):
        runner.run(example)
    assert runner.tries
    assert not runner.failures
