"""The drivers that a model knows, and where their trips usually start and end."""

from collections import defaultdict

from prefdb_pl import db
from prefdb_pl.kernels.context import usual_places
from prefdb_pl.training import trips

LATEST = 500  # trips of each driver that count


def learn(model_id: int, ids: list[int]) -> None:
    """`ids` are in order of time."""
    _, _, ends, drivers = trips.conditions(ids)
    rows = defaultdict(list)
    for row, driver in enumerate(drivers):
        if driver is not None:
            rows[driver].append(row)
    db.query(
        "INSERT INTO prefdb.model_driver (model_id, driver, trips) SELECT $1::int, * FROM unnest($2::text[], $3::int[])",
        *(model_id, list(rows), [len(own) for own in rows.values()]),
    )
    places = [
        (driver, kind, rank, int(count), lon, lat)
        for driver, own in rows.items()
        for kind, points in (("start", ends[own[-LATEST:], :2]), ("end", ends[own[-LATEST:], 2:]))
        for rank, (lon, lat, count) in enumerate(usual_places(points.copy()).tolist(), 1)
    ]
    if places:
        db.query(
            """INSERT INTO prefdb.place (model_id, driver, kind, rank, trips, geom)
               SELECT $1::int, driver, kind, rank, trips, ST_Point(lon, lat, 4326)
               FROM unnest($2::text[], $3::text[], $4::int[], $5::int[], $6::float8[], $7::float8[])
                    place (driver, kind, rank, trips, lon, lat)""",
            *(model_id, *map(list, zip(*places, strict=True))),
        )
