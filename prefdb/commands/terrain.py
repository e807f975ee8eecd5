"""`prefdb terrain`: off-road areas, their tracks and their costs."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from prefdb.commands.common import Result, command, open_database, show
from prefdb.readers.options import ReadOptions, read_options
from prefdb.terrain.legends import LEGENDS

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_PATH = click.Path(exists=True, path_type=Path)  # some rasters are folders
_area = click.argument("area")
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
_since = click.option("--since", type=click.DateTime(), metavar="DATE", help="Only tracks from this date on.")
_until = click.option("--until", type=click.DateTime(), metavar="DATE", help="Only tracks before this date.")


def _bounds(_context: Any, _option: Any, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        west, south, east, north = map(float, text.split(","))
        if -180 <= west < east <= 180 and -90 <= south < north <= 90:
            return west, south, east, north
    except ValueError:
        pass
    raise click.BadParameter("write WEST,SOUTH,EAST,NORTH in degrees, as in -121.8,45.3,-121.6,45.4")


def _region(context: Any, option: Any, text: str | None) -> str | None:
    import shapely

    if text is None:
        return None
    if not text.strip()[:1].isalpha():
        return shapely.box(*_bounds(context, option, text) or ()).wkt
    shape = shapely.from_wkt(text, on_invalid="ignore")
    if shape is None or not shape.is_valid or not shape.area or not shapely.box(-180, -90, 180, 90).covers(shape):
        raise click.BadParameter("write a valid polygon as WKT, in longitude and latitude")
    return shape.wkt


@command("import")
@_area
@click.option("--classes", type=_PATH, metavar="RASTER", help="Land cover, as whole-number codes.")
@click.option("--elevation", type=_PATH, metavar="RASTER", help="Heights.")
@click.option("--osm", type=_FILE, help="OpenStreetMap paths, roads, water and land use to burn in.")
@click.option("--impassable", metavar="CLASS,...", multiple=True, help="Codes or names, besides open water.")
@click.option("--legend", type=click.Choice(list(LEGENDS)), help="What the codes mean.  [default: recognized]")
@click.option("--bounds", metavar="W,S,E,N", callback=_bounds, help="Crop to this box, in degrees.")
@click.option("--cell-size", type=click.FloatRange(0.01, 1e5), metavar="METRES", help="[default: the finest source's]")
@click.option("--elevation-unit", type=click.Choice(["m", "ft"]), help="[default: the file's, or m]")
def import_(area: str, impassable: tuple[str, ...], **sources: Any) -> Result:
    """Add an area, or replace its terrain. It is ready to route on."""
    from prefdb.terrain.importing import Sources, import_area

    # No space follows a comma between classes; one does inside a name such as "developed, open space".
    closed = [name for given in impassable for name in re.split(r",(?! [^\W\d])", given) if name.strip()]
    return import_area(open_database(), area, Sources(impassable=closed, **sources))


@command("tracks")
@_area
@click.argument("files", nargs=-1, required=True, type=_PATH)
@click.option("--weather", type=_FILE, help="These tracks' own weather.  [default: what `import weather` stored]")
@read_options
def tracks(area: str, files: tuple[Path, ...], weather: Path | None, options: ReadOptions) -> Result:
    """Add tracks that people walked or skied in an area."""
    from prefdb.terrain.track_import import import_tracks

    return import_tracks(open_database(), area, files, options, weather)


@command("train")
@_area
@_since
@_until
@_seed
@click.option("--paper", is_flag=True, help="Only GUIDE's own induction and tuning.")
def train(area: str, since: datetime | None, until: datetime | None, seed: int, paper: bool) -> Result:
    """Learn an area's costs from its tracks, and publish them."""
    from prefdb.terrain import legs, training

    return training.train(open_database(), area, legs.Selection(since, until), seed, paper)


@command("tune")
@_area
@_since
@_until
@_seed
@click.option("--region", metavar="W,S,E,N|WKT", callback=_region, help="Change costs only here.")
@click.option(
    "--width", type=click.FloatRange(0.001, 10), default=0.1, show_default=True,
    help="Of each update, as a share of the span of each condition. The paper's is 0.01.",
)  # fmt: skip
def tune(
    area: str, since: datetime | None, until: datetime | None, seed: int, region: str | None, width: float
) -> Result:
    """Adjust the published costs by comparing tracks with planned routes."""
    from prefdb.terrain import legs, training

    return training.tune(open_database(), area, legs.Selection(since, until, region), width, seed)


def _show_scores(result: Result) -> None:
    tables: dict[str, dict[str, Any]] = {}
    for method, scores in result["methods"].items():
        for name, figures in scores.items():
            text = {
                key: f"{figure:.0f}" if name == "distance_m" else f"{figure:.1%}" for key, figure in figures.items()
            }
            tables.setdefault(name, {})[method] = text
    show({key: item for key, item in result.items() if key != "methods"} | tables)


@command("evaluate", _show_scores)
@_area
@_since
@_until
@_seed
@click.option("--truth", type=_FILE, help="A cost function to score costs under.  [default: each method's own]")
def evaluate(area: str, since: datetime | None, until: datetime | None, seed: int, truth: Path | None) -> Result:
    """Score each stage of learning on a tenth of the tracks, leaving the published costs alone."""
    from prefdb.terrain import legs, training

    return training.evaluate(open_database(), area, legs.Selection(since, until), seed, truth)


@command("costs")
@_area
@click.argument("file", required=False, type=_FILE)
def costs(area: str, file: Path | None) -> Result:
    """Show the cost of each class, or publish the cost function in a JSON file."""
    from prefdb.terrain import areas, functions, training

    if file:
        return training.supply(open_database(), area, file)
    with open_database().connect() as conn:
        found = areas.find_area(conn, area)
        return {"area": area, "classes": functions.class_costs(functions.stored(conn, found), found)}


@command("surface")
@_area
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The GeoTIFF.")
@click.option("--temperature", type=float, metavar="CELSIUS")
@click.option("--precipitation", type=float, metavar="MM")
@click.option("--speed", type=float, metavar="KMH")
@click.option("--heading", type=float, metavar="DEGREES", help="From north.  [default: along the contour]")
def surface(area: str, output: Path, **given: float | None) -> Result:
    """Save the cost of a metre in each cell."""
    from prefdb.terrain.export import save_surface

    conditions = (given[name] for name in ("temperature", "precipitation", "speed", "heading"))
    return save_surface(open_database(), area, output, *conditions)


@command("list")
def list_() -> Result:
    """Show the areas."""
    from prefdb.terrain.areas import list_areas

    with open_database().connect() as conn:
        return {"areas": list_areas(conn)}


@command("drop")
@_area
@click.confirmation_option(prompt="Delete the area with its tracks and models?")
def drop(area: str) -> Result:
    """Delete an area with its tracks and models."""
    from prefdb.terrain.areas import drop_area

    with open_database().writer() as conn:
        drop_area(conn, area)
    return {"dropped": area}


terrain = click.Group(
    "terrain",
    [import_, tracks, train, tune, evaluate, costs, surface, list_, drop],
    help="Off-road areas: import them, and learn their costs from tracks.",
)
