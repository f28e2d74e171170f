"""How often a caption bar is found where one was drawn, and where none was.

Usage: python benchmarks/captions.py DATA
"""

import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image
from PIL import ImageDraw, ImageFont

from springcut import io

SPECIMENS = "uhcs", "precipitates", "membranes", "grains", "nuclei-stained"
COLOURS = ("black", "white"), ("white", "black"), ("navy", "yellow"), ("gray", "white")
SIZES = (20, 9), (34, 14), (53, 26)  # The bar's rows, and the font's.
TEXTS = "15.0kV  x2,000  WD 9mm", "200 nm"
SAVES = ("png", 0), ("jpg", 92), ("jpg", 75)


def found_rows(path):
    return io.open_raster(path).metadata.get("caption_bar", 0)


def with_bar(specimen, colours, size, text):
    (paper, ink), (n_rows, font), (width, height) = colours, size, specimen.size
    picture = PIL.Image.new("RGB", (width, height + n_rows), paper)
    picture.paste(specimen)
    draw, middle = ImageDraw.Draw(picture), height + n_rows // 2
    draw.text((8, height + n_rows // 5), text, ink, ImageFont.load_default(font))
    draw.rectangle((width - 70, middle, width - 10, middle + 2), ink)
    return picture


def main(data):
    for folder in sorted(data.glob("*/images")):
        paths = list(folder.rglob("*.*"))
        n_found = sum(found_rows(path) > 0 for path in paths)
        print(f"{folder.parent.name}: a bar in {n_found} of {len(paths)}")
    specimens = [
        PIL.Image.open(max((data / s / "images").iterdir())) for s in SPECIMENS
    ]
    errors = []
    with TemporaryDirectory() as folder:
        for *drawn, (suffix, quality) in product(
            specimens, COLOURS, SIZES, TEXTS, SAVES
        ):
            path = Path(folder, f"a.{suffix}")
            with_bar(*drawn).save(path, quality=quality, compress_level=0)
            errors.append(abs(found_rows(path) - drawn[2][0]))
    print(f"drawn bars: {sum(e <= 2 for e in errors)} of {len(errors)} within 2 rows")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
