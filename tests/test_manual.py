"""The examples in the manual and in the docstrings run."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from click.testing import CliRunner
from skimage import data as samples

import springcut
from springcut.cli import main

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


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    photo = samples.coffee()[::3, ::3]
    PIL.Image.fromarray(photo).save("photo.jpg")
    tifffile.imwrite(
        "scene.tif",
        np.dstack([photo, photo[..., 0] // 2]),
        photometric="minisblack",
        planarconfig="contig",
    )
    Path("micrographs").mkdir()
    for name in ("brick", "gravel"):
        PIL.Image.fromarray(getattr(samples, name)()[:90, :120]).save(
            f"micrographs/{name}.png"
        )


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples_run(page, users_folder):
    names = {}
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
def test_docstring_examples_hold(module, users_folder):
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted
    assert not result.failed
