"""The stored areas."""

from dataclasses import dataclass
from typing import Any

from prefdb.database import Connection, rows
from prefdb.errors import PrefdbError


@dataclass(frozen=True)
class Area:
    id: int
    name: str
    srid: int
    crs: str
    transform: list[float]
    width: int
    height: int
    has_elevation: bool
    timezone: str
    bounds: list[float]
    classes: list[dict[str, Any]]  # code, name, cost and share, by code

    def code_of(self, given: str) -> int:
        return class_code(given, {each["code"]: each["name"] for each in self.classes})


def class_code(given: str, names: dict[int, str]) -> int:
    """The class that a user means by a code or a name."""
    for code, name in names.items():
        if given.strip().casefold() in (str(code), name.casefold()):
            return code
    known = "; ".join(f"{code} {name}" for code, name in names.items())
    raise PrefdbError(f"The area has no class {given!r}. Give a code or a name from: {known}.")


def find_area(conn: Connection, name: str) -> Area:
    query = """
        SELECT id, name, srid, srtext AS crs, transform, width, height, has_elevation, timezone,
               ARRAY[ST_XMin(extent), ST_YMin(extent), ST_XMax(extent), ST_YMax(extent)] AS bounds,
               (SELECT json_agg(c ORDER BY code) FROM terrain_class c WHERE area_id = a.id) AS classes
        FROM terrain_area a JOIN spatial_ref_sys USING (srid) WHERE name = %s"""
    if not (found := rows(conn, query, name)):
        known = ", ".join(area["area"] for area in list_areas(conn)) or "none"
        raise PrefdbError(f"There is no area named {name!r} (there are: {known}). Add it with `prefdb terrain import`.")
    return Area(**found[0])


def list_areas(conn: Connection) -> list[dict[str, Any]]:
    query = """
        SELECT name AS area, width, height, has_elevation AS elevation,
               (SELECT count(*) FROM terrain_class WHERE area_id = a.id) AS classes,
               (SELECT count(*) FROM terrain_track WHERE area_id = a.id) AS tracks,
               (SELECT id FROM model WHERE area = a.name AND published) AS model
        FROM terrain_area a ORDER BY name"""
    return rows(conn, query)


def drop_area(conn: Connection, name: str) -> None:
    area = find_area(conn, name)
    with conn.transaction():
        conn.execute("DELETE FROM model WHERE area = %s", [name])
        conn.execute("DELETE FROM terrain_area WHERE id = %s", [area.id])
    conn.execute("SELECT _terrain_drop_files(%s)", [area.id])
