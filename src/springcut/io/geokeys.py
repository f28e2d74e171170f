"""GeoTIFF keys to an affine transform and the name of a reference system."""

from collections.abc import Mapping
from math import hypot
from typing import Any

_MODEL, _RASTER, _GEOGRAPHIC, _PROJECTED = 1024, 1025, 2048, 3072
_DATUM, _SEMI_MAJOR, _SEMI_MINOR = 2050, 2057, 2058
_FLATTENING, _TO_WGS84, _PROJECTION, _METHOD, _UNIT = 2059, 2062, 3074, 3075, 3076
_MODEL_IS_GEOGRAPHIC = _PIXEL_IS_POINT = 2
_USER_DEFINED = 32767

# Each unit's name here and in PROJ.
_UNITS = {9001: ("m", "m"), 9002: ("ft", "ft"), 9003: ("ft", "us-ft")}
_METRES = {9002: 0.3048, 9003: 1200 / 3937}
_DATUMS = {4326: "WGS84", 4269: "NAD83", 4267: "NAD27"}
_METHODS = {
    1: "tmerc",
    7: "merc",
    8: "lcc",
    9: "lcc",
    10: "laea",
    11: "aea",
    12: "aeqd",
    15: "stere",
    16: "sterea",
    17: "eqc",
    24: "sinu",
}
# GeoTIFF has several keys for each parameter; a method uses one of them.
_PARAMETERS = {
    "lat_1": (3078,),
    "lat_2": (3079,),
    "lat_0": (3081, 3085, 3089),
    "lon_0": (3080, 3084, 3088, 3095),
    "x_0": (3082, 3086, 3090),
    "y_0": (3083, 3087, 3091),
    "k_0": (3092, 3093),
}


def describe_placement(tags: Mapping[str, Any]) -> dict[str, Any]:
    """Return `transform`, `crs`, `pixel_size` and `unit`, as far as they are known.

    `tags` maps each GeoTIFF tag's code, as text, to its values.
    """
    keys = _read_keys(tags)
    transform = _transform(tags)
    if transform is None:
        return {}
    a, b, c, d, e, f = transform
    if keys.get(_RASTER) == _PIXEL_IS_POINT:
        c, f = c - (a + b) / 2, f - (d + e) / 2
    found: dict[str, Any] = {"transform": [a, b, c, d, e, f]}
    if crs := _reference_system(keys):
        found["crs"] = crs
    if unit := _unit(keys):
        found |= {"pixel_size": [hypot(b, e), hypot(a, d)], "unit": unit}
    return found


def _read_keys(tags: Mapping[str, Any]) -> dict[int, Any]:
    directory, numbers = tags.get("34735", []), tags.get("34736", [])
    keys = {}
    for start in range(4, len(directory) - 3, 4):
        key, home, count, value = directory[start : start + 4]
        if home == 0:
            keys[key] = value
        elif home == 34736 and value + count <= len(numbers):
            keys[key] = numbers[value] if count == 1 else numbers[value : value + count]
    return keys


def _transform(tags: Mapping[str, Any]) -> list[float] | None:
    """Return (a, b, c, d, e, f): x = a·col + b·row + c and y = d·col + e·row + f."""
    if len(matrix := tags.get("34264", [])) == 16:
        return [matrix[index] for index in (0, 1, 3, 4, 5, 7)]
    scale, ties = tags.get("33550", []), tags.get("33922", [])
    if len(scale) < 2 or len(ties) < 6 or 0 in scale[:2]:
        return None
    col, row, _, x, y, _ = ties[:6]
    return [scale[0], 0.0, x - col * scale[0], 0.0, -scale[1], y + row * scale[1]]


def _is_geographic(keys: Mapping[int, Any]) -> bool:
    if _MODEL in keys:
        return keys[_MODEL] == _MODEL_IS_GEOGRAPHIC
    return _GEOGRAPHIC in keys and _PROJECTED not in keys


def _unit(keys: Mapping[int, Any]) -> str | None:
    if _is_geographic(keys):
        return "degree"
    if _UNIT in keys:
        return _UNITS[keys[_UNIT]][0] if keys[_UNIT] in _UNITS else "map_unit"
    if _PROJECTED not in keys:
        return None
    # GeoTIFF 1.1 leaves the unit to the EPSG code. These codes are in metres.
    code = keys[_PROJECTED]
    return "m" if code == 3857 or 32201 <= code <= 32766 else "map_unit"


def _reference_system(keys: Mapping[int, Any]) -> str | None:
    """Return "EPSG:n", or a PROJ string for a system that is given by parameters."""
    code = keys.get(_GEOGRAPHIC if _is_geographic(keys) else _PROJECTED, 0)
    if 0 < code < _USER_DEFINED:
        return f"EPSG:{code}"
    projection, earth = _projection(keys), _earth(keys)
    if projection is None or earth is None:
        return None
    terms = {**projection, **earth}
    return " ".join(f"+{name}={value}".rstrip("=") for name, value in terms.items())


def _projection(keys: Mapping[int, Any]) -> dict[str, Any] | None:
    if _is_geographic(keys):
        return {"proj": "longlat"}
    unit = keys.get(_UNIT, 9001)
    if unit not in _UNITS:
        return None
    terms: dict[str, Any]
    hemisphere, zone = divmod(keys.get(_PROJECTION, 0), 100)
    if hemisphere in (160, 161) and 1 <= zone <= 60:
        terms = {"proj": "utm", "zone": zone} | (
            {"south": ""} if hemisphere % 2 else {}
        )
    elif keys.get(_METHOD) in _METHODS:
        terms = {"proj": _METHODS[keys[_METHOD]]}
        for name, codes in _PARAMETERS.items():
            scale = _METRES.get(unit, 1) if name in ("x_0", "y_0") else 1
            if given := [keys[code] for code in codes if code in keys]:
                terms[name] = given[-1] * scale
        _rename_latitudes(terms)
    else:
        return None
    return terms | {"units": _UNITS[unit][1]}


def _rename_latitudes(terms: dict[str, Any]) -> None:
    """Put the latitudes of true scale under the names that PROJ expects."""
    origin = terms.get("lat_0", 0)
    if terms["proj"] == "lcc":
        terms.setdefault("lat_1", origin)
    elif terms["proj"] in ("merc", "eqc") and "lat_1" in terms:
        terms["lat_ts"] = terms.pop("lat_1")
    elif terms["proj"] == "stere" and abs(origin) != 90:
        terms |= {"lat_ts": origin, "lat_0": 90 if origin > 0 else -90}


def _earth(keys: Mapping[int, Any]) -> dict[str, Any] | None:
    # EPSG numbers a datum 2000 above its geographic system.
    for code in (keys.get(_GEOGRAPHIC), keys.get(_DATUM, 0) - 2000):
        if code in _DATUMS:
            return {"datum": _DATUMS[code]}
    if _SEMI_MAJOR not in keys:
        return None
    terms = {"a": keys[_SEMI_MAJOR]}
    if keys.get(_FLATTENING):
        terms["rf"] = keys[_FLATTENING]
    else:
        terms["b"] = keys.get(_SEMI_MINOR, terms["a"])
    if _TO_WGS84 in keys:
        terms["towgs84"] = ",".join(map(str, keys[_TO_WGS84]))
    return terms
