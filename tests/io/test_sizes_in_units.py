import pytest

from springcut.io.sizes import pixels_across, pixels_in

FLAT = (100, 200)
MICROGRAPH = {"pixel_size": (500, 500), "unit": "nm"}
UTM = {"pixel_size": (10, 10), "unit": "m", "transform": (10, 0, 5e5, 0, -10, 5e6)}


@pytest.mark.parametrize(
    "size",
    ["2.5um2", "2,5 µm²", "2.5 μm^2", " 2.5UM2", "2.5e6nm2", "2.5 micron2", "10px", 10],
)
def test_an_area_is_the_same_however_it_is_spelt(size):
    assert pixels_in(size, MICROGRAPH, FLAT) == 10


def test_ground_units_lengths_and_volumes():
    assert pixels_in("0.5ha", UTM, FLAT) == 50
    assert pixels_in("1 km2", UTM, FLAT) == 10_000
    assert pixels_across("45m", UTM, FLAT) == 4.5
    stack = {"pixel_size": (2, 0.5, 0.5), "unit": "µm"}
    assert pixels_in("100um3", stack, (9, *FLAT)) == 200
    assert pixels_across("5um", stack, (9, *FLAT)) == 10


def test_web_mercator_is_measured_on_the_ground():
    at_60_north = UTM | {"crs": "EPSG:3857", "transform": (10, 0, 0, 0, -10, 8400238)}
    assert pixels_in("1ha", at_60_north, FLAT) == pytest.approx(400, rel=0.005)


@pytest.mark.parametrize(
    ("size", "metadata", "message"),
    [
        ("5um2", {}, "--pixel-size"),
        ("5um", MICROGRAPH, "expected an area"),
        ("5 furlongs", UTM, "expected an area"),
        ("0", UTM, "above 0"),
        ("-3ha", UTM, "above 0"),
        ("1,000m2", UTM, "comma"),
    ],
)
def test_what_cannot_be_converted_is_refused(size, metadata, message):
    with pytest.raises(ValueError, match=message):
        pixels_in(size, metadata, FLAT)
