import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import springcut
from springcut.regions.labels import touching_pairs

TITLE = "<script>document.title='run'</script> $a & b"
BAND = "</script><b>band</b>"
# Visit every stop of the slider, pointing at the pixel in row 25, column 45.
USER = """<script>
const seen = [], slider = document.querySelector("input"), view = document.querySelector("canvas");
const first = document.getElementById("count").textContent;
for (let stop = 0; stop <= slider.max; stop++) {
  slider.value = stop;
  slider.dispatchEvent(new Event("input"));
  const box = view.getBoundingClientRect(), zoom = Math.min(box.width / 80, box.height / 60);
  view.dispatchEvent(new MouseEvent("mousemove", {
    clientX: box.left + box.width / 2 + 5.5 * zoom,
    clientY: box.top + box.height / 2 - 4.5 * zoom,
  }));
  const rows = [...document.querySelectorAll("tr")].map((r) => [...r.cells].map((c) => c.textContent));
  const drawn = view.getContext("2d").getImageData(0, 0, view.width, view.height).data;
  let ink = 0;
  for (let at = 3; at < drawn.length; at += 4) ink += drawn[at] == 255;
  seen.push({ count: parseInt(document.getElementById("count").textContent),
              ink,
              ...Object.fromEntries(rows) });
}
const title = document.querySelector("h1").textContent;
document.body.textContent = JSON.stringify({ seen, first, title });
</script>"""  # noqa: E501


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)
    leaves = np.arange(48, dtype=np.int32).reshape(6, 8).repeat(10, 0).repeat(10, 1)
    pairs, _ = touching_pairs(leaves)
    tree = springcut.Hierarchy.from_borders(leaves, pairs, rng.random(len(pairs)), 0.4)
    metadata = {"band_names": [BAND], "pixel_size": [0.5, 0.5], "unit": "µm"}
    return tree, springcut.Image(rng.random(leaves.shape), leaves > 0, metadata)


def browse(page, profile):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [chromium, *flags, f"--user-data-dir={profile}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*})", dom.decode())[1]))


def test_the_page_needs_no_other_file(tmp_path, scene):
    springcut.io.write_html(tmp_path / "a.html", *scene, title=TITLE)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("</script>") == 1


def test_slider_and_figures_follow_the_hierarchy(tmp_path, scene):
    tree, image = scene
    page = tmp_path / "a.html"
    springcut.io.write_html(page, tree, image, n_segments=5, title=TITLE)
    page.write_text(page.read_text("utf-8") + USER, "utf-8")

    shown = browse(page, tmp_path / "profile")

    assert (shown["first"], shown["title"]) == ("5 regions", TITLE)
    assert (shown["seen"][0]["count"], shown["seen"][-1]["count"]) == (1, 47)
    assert (np.diff([stop["ink"] for stop in shown["seen"]]) > 0).all()
    for stop in shown["seen"]:
        labels = tree.cut(n_segments=stop["count"])
        region = labels == labels[25, 45]
        assert stop["Region"] == str(labels[25, 45])
        assert stop["Pixels"] == f"{region.sum():,}"
        assert stop["Area"] == f"{region.sum() // 4:,} µm²"
        mean = image.pixels[region].mean()
        assert float(stop[f"Mean {BAND}"]) == pytest.approx(mean, abs=1e-4)
