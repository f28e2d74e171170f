"""No file makes springcut ask a server, here one of the test's own, for anything."""

import json
import os
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import rasterio
from rasters import save_placed

from springcut import io, read_image
from springcut.io.offline import offline


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/a.tif"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def vrt(source, band=""):
    name = f'<SourceFilename relativeToVRT="1">{source}</SourceFilename>'
    inside = name if band else f"<SimpleSource>{name}</SimpleSource>"
    return (
        '<VRTDataset rasterXSize="8" rasterYSize="8">'
        f'<VRTRasterBand dataType="Byte" band="1" {band}>{inside}</VRTRasterBand>'
        "</VRTDataset>"
    )


def service(url):
    return f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"


def overviews(url):
    item = f'<MDI key="OVERVIEW_FILE">{url}</MDI>'
    return f'<PAMDataset><Metadata domain="OVERVIEWS">{item}</Metadata></PAMDataset>'


FILES = {
    "overviews": lambda url: {
        "a": vrt("plain.tif"),
        "plain.tif.aux.xml": overviews(url),
    },
    "system": lambda url: {
        "a": vrt("plain.tif").replace("><", f"><SRS>{url}</SRS><", 1)
    },
    "curl": lambda url: {"a": vrt(f"/vsicurl/{url}")},
    "address": lambda url: {"a": vrt(url)},
    "archive": lambda url: {"a": vrt(f"/vsizip//vsicurl/{url}.zip/b.tif")},
    "raw": lambda url: {"a": vrt(f"/vsicurl/{url}", 'subClass="VRTRawRasterBand"')},
    "netcdf": lambda url: {"a": vrt(f'NETCDF:"{url}":b')},
    "nested": lambda url: {"a": vrt("b.vrt"), "b.vrt": vrt(url)},
    "service": lambda url: {"a": service(url)},
    "service as a source": lambda url: {"a": vrt("b.xml"), "b.xml": service(url)},
    "service as a mask": lambda url: {
        "a": vrt("plain.tif"),
        "plain.tif.msk": service(url),
    },
}


@pytest.mark.parametrize("kind", FILES)
def test_a_raster_that_points_to_a_server_is_refused(
    tmp_path, server, monkeypatch, kind
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")  # The second line of defence is off.
    save_placed(tmp_path / "plain.tif", np.ones((8, 8), "u1"))
    for name, text in FILES[kind](server.url).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match="local"):
        read_image(tmp_path / "a")
    assert not server.asked


def test_gdal_itself_would_ask_but_not_when_offline(tmp_path, server):
    (tmp_path / "a.xml").write_text(service(server.url))
    for name in (tmp_path / "a.xml", f"/vsicurl/{server.url}"):
        with offline(), suppress(rasterio.RasterioIOError):
            rasterio.open(name)
    assert not server.asked
    with suppress(rasterio.RasterioIOError):
        rasterio.open(tmp_path / "a.xml")
    assert server.asked


def test_shapes_that_point_to_a_server_are_refused(tmp_path, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    image = read_image(save_placed(tmp_path / "a.tif", np.ones((8, 8), "u1")))
    point = {"type": "Point", "coordinates": [0, 0]}
    texts = {
        f"{key}.geojson": json.dumps(
            point | {"crs": {"type": kind, "properties": {key: server.url}}}
        )
        for kind, key in (("link", "href"), ("name", "name"))
    }
    texts["a.gpkg"] = (
        '<OGRVRTDataSource><OGRVRTLayer name="a">'
        f"<SrcDataSource>{server.url}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(ValueError, match=name):
            io.read_mask(tmp_path / name, image)
    assert not server.asked
