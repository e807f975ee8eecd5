"""Pictures of each off-road area's costs, in several kinds of weather."""

import base64
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb.database import Connection
from prefdb.terrain.areas import list_areas

WEATHERS = {"Dry, 15 °C": (15, 0), "6 mm of rain, 15 °C": (15, 6), "Dry, 0 °C": (0, 0)}
MAX_SIDE, MAX_PIXELS = 4000, 480  # cells around the middle of an area; pixels along a picture
COLOURS = ("#fbf7e4", "#cfe3a8", "#6fb59a", "#2f7590", "#27305f")  # from cheap to dear
IMPASSABLE = "#b9bcc2"
_SHADES = 255


def areas(conn: Connection) -> list[dict[str, Any]]:
    return [area | _pictures(conn, area) for area in list_areas(conn)]


def _pictures(conn: Connection, area: dict[str, Any]) -> dict[str, Any]:
    """One scale serves all weathers. Before training, the weather makes no difference."""
    weathers = WEATHERS if area["model"] else {"Before training": (15, 0)}
    surfaces = {name: _surface(conn, area, *weather) for name, weather in weathers.items()}
    passable = np.concatenate([costs[costs > 0] for costs in surfaces.values()])
    low, high = np.percentile(passable, [1, 99]).tolist() if len(passable) else (1, 1)
    return {
        "pictures": {name: _png(costs, low, max(high, 1.01 * low)) for name, costs in surfaces.items()},
        "low": low,
        "high": high,
        "colours": COLOURS,
        "impassable": IMPASSABLE,
        "cropped": max(area["width"], area["height"]) > MAX_SIDE,
    }


def _surface(conn: Connection, area: dict[str, Any], temperature: float, rain: float) -> NDArray[Any]:
    from prefdb.terrain.export import read_surface

    width, height = (min(area[side], MAX_SIDE) for side in ("width", "height"))
    left, top = (area["width"] - width) // 2, (area["height"] - height) // 2
    costs = read_surface(conn, area["area"], (temperature, rain, None, None), [left, top, left + width, top + height])
    step = -(-max(width, height) // MAX_PIXELS)
    return costs[::step, ::step].copy()


def _png(costs: NDArray[Any], low: float, high: float) -> str:
    """As base64, on a logarithmic scale."""
    import rasterio

    shades = np.rint((_SHADES - 1) * np.log(costs.clip(low, high) / low) / np.log(high / low))
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS])
    places = np.linspace(0, len(stops) - 1, _SHADES)
    ramp = np.column_stack([np.interp(places, range(len(stops)), band) for band in stops.T]).astype(int)
    palette = [*ramp.tolist(), list(bytes.fromhex(IMPASSABLE[1:]))]
    with (
        rasterio.MemoryFile() as file,
        warnings.catch_warnings(category=rasterio.errors.NotGeoreferencedWarning, action="ignore"),
    ):
        with file.open("PNG", costs.shape[1], costs.shape[0], 1, dtype="uint8") as picture:
            picture.write(np.where(costs > 0, shades, _SHADES).astype(np.uint8), 1)
            picture.write_colormap(1, {shade: (*colour, 255) for shade, colour in enumerate(palette)})
        return base64.b64encode(file.read()).decode()
