"""OpenStreetMap's land use, water, roads and paths, burned into a raster of classes."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely
from numpy.typing import NDArray
from rasterio import features

from prefdb.errors import PrefdbError
from prefdb.terrain.grid import Bounds, Grid

# In the order of burning. A path may climb through a cliff, but crosses water only as a bridge or a ford.
_LAYERS = (
    "built-up", "farmland", "grass", "heath", "forest", "scrub", "bare ground", "wetland", "glacier", "stream",
    "building", "cliff", "motorway", "major road", "road", "path", "water", "crossing",
)  # fmt: skip
_CLASSES = _LAYERS[:-1]
NAMES = {1_000_001 + place: name for place, name in enumerate(_CLASSES)}
_CODES = {name: code for code, name in NAMES.items()}
_CODES["crossing"] = _CODES["path"]


def _by_tag(**layers: str) -> dict[str, str]:
    return {value: layer.replace("_", " ") for layer, values in layers.items() for value in values.split()}


_GROUND = _by_tag(
    farmland="farmland orchard vineyard allotments",
    grass="grass grassland meadow park pitch golf_course recreation_ground village_green fell",
    heath="heath",
    forest="forest wood",
    scrub="scrub",
    bare_ground="bare_rock scree sand beach shingle quarry",
    wetland="wetland mud",
    glacier="glacier",
    water="water reservoir riverbank",
) | dict.fromkeys(("residential", "commercial", "retail", "industrial"), "built-up")
_LINES = _by_tag(
    path="path footway track bridleway steps cycleway pedestrian",
    road="residential living_street service unclassified tertiary road",
    major_road="secondary primary trunk",
    motorway="motorway",
    stream="stream",
    water="river canal coastline",
    cliff="cliff",
)


def read_osm(path: Path) -> dict[str, list[Any]]:
    """The shapes of each layer, in longitude and latitude."""
    keys = osmium.filter.KeyFilter("highway", "waterway", "natural", "landuse", "leisure", "building")
    factory, shapes = osmium.geom.WKBFactory(), defaultdict(list)
    try:
        for item in osmium.FileProcessor(path).with_areas(keys).with_filter(keys):
            if isinstance(item, osmium.osm.Area) and (layer := _ground_layer(item.tags)) and item.num_rings()[0]:
                shapes[layer].append(shapely.from_wkb(factory.create_multipolygon(item)))
            elif isinstance(item, osmium.osm.Way) and (layer := _line_layer(item.tags)):
                # An extract cuts ways at its edge, and leaves their other nodes without a place.
                placed = (list(run) for valid, run in groupby(item.nodes, lambda node: node.location.valid()) if valid)
                shapes[layer] += [shapely.LineString([(n.lon, n.lat) for n in run]) for run in placed if len(run) > 1]
    except RuntimeError as error:
        raise PrefdbError(
            f"{path} cannot be read as OpenStreetMap data ({error}). Give an .osm or .osm.pbf file."
        ) from error
    if not any(shapes.values()):
        raise PrefdbError(f"{path} holds no paths, roads, water or land use. Give another extract.")
    return shapes


def _ground_layer(tags: Any) -> str | None:
    if tags.get("building", "no") not in ("no", "roof"):
        return "building"
    layer = next(
        filter(None, (_GROUND.get(tags.get(key)) for key in ("natural", "waterway", "landuse", "leisure"))), None
    )
    return None if _is(tags, "tunnel") else layer


def _line_layer(tags: Any) -> str | None:
    values = (tags.get(key, "").removesuffix("_link") for key in ("highway", "waterway", "natural"))
    layer = next(filter(None, map(_LINES.get, values)), None)
    if layer in ("path", "road", "major road"):
        if tags.get("foot", tags.get("access")) in ("no", "private"):
            return None
        # A tunnel is no way over the ground above it, but a short one is how a path passes a motorway.
        if _is(tags, "tunnel") and layer != "path":
            return None
        return "crossing" if _is(tags, "bridge") or _is(tags, "ford") else layer
    if _is(tags, "tunnel") or _is(tags, "bridge"):
        return None
    return "stream" if layer == "water" and _is(tags, "intermittent") else layer


def _is(tags: Any, key: str) -> bool:
    return tags.get(key, "no") != "no"


def bounds_of(shapes: dict[str, list[Any]]) -> Bounds:
    """Of the roads and paths where there are any: a river or a forest may run far outside an extract."""
    ways = [shape for layer in ("path", "road", "major road") for shape in shapes.get(layer, ())]
    others = [shape for layer in shapes.values() for shape in layer]
    west, south, east, north = shapely.total_bounds(ways if len(ways) > 100 else others).tolist()
    return west, south, east, north


def burn(shapes: dict[str, list[Any]], grid: Grid, classes: NDArray[np.int32]) -> None:
    """A line takes every cell it touches, so that a river has no gap and a bridge no missing corner."""
    for layer in _LAYERS:
        on_grid = shapely.transform(shapes.get(layer, []), grid.cells_of, interleaved=False)
        on_grid = on_grid[shapely.intersects(shapely.envelope(on_grid), shapely.box(0, 0, grid.width, grid.height))]
        is_line = shapely.get_dimensions(on_grid) == 1
        for chosen, touched in ((on_grid[~is_line], False), (on_grid[is_line], True)):
            if len(chosen):
                features.rasterize(chosen, out=classes, default_value=_CODES[layer], all_touched=touched)
