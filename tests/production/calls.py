"""A sound call of every public function, made from the catalogue so that no new one is missed."""

from dataclasses import dataclass

import numpy as np
import rasterio

from prefdb.database import rows
from tests.production.fleet import DESTINATION, ENDS, GRID, NOON, ORIGIN
from tests.terrain.drawn import FOREST, GRASS, Drawn

EDGES = "SELECT id, source, target, length_m AS cost FROM prefdb.arc"
SOUND = {
    "driver": "'annabel'",
    "origin": ORIGIN,
    "destination": DESTINATION,
    "origins": f"ARRAY[{ENDS}]",
    "destinations": f"ARRAY[{ENDS}]",
    "track": f"ST_Segmentize(ST_MakeLine({ORIGIN}, '{GRID.point('f')}'::geometry), 0.001)",
    "area": "'field'",
    "name": "'streets'",
    "edges_sql": f"'{EDGES}'",
    "combinations_sql": "'SELECT 1 AS source, 9 AS target'",
    "requests_sql": f"$$SELECT 1 AS id, 'boris' AS driver, {ORIGIN} AS origin, {DESTINATION} AS destination, {NOON} AS depart_at$$",
    "end_vid": "9",
    "scope": "'arc'",
    "seconds": "60",
}
SOUND_OF_TYPE = {
    "bigint[]": "'{1, 5}'",
    "regrole": "'prefdb_router'",
    "timestamp with time zone": NOON,
    "geometry": ORIGIN,
}
_CATALOGUE = """
    SELECT proname AS name, provolatile = 'v' AS writes, pronargs - pronargdefaults AS required,
           proargnames[:pronargs] AS names, ARRAY(SELECT unnest(proargtypes)::regtype::text) AS types
    FROM pg_proc
    WHERE pronamespace = 'prefdb'::regnamespace AND prokind = 'f' AND proname !~ '^_' AND proargnames IS NOT NULL
      AND NOT 'anyelement'::regtype = ANY(proargtypes::regtype[])
    ORDER BY 1, 5"""


@dataclass
class Call:
    name: str
    writes: bool
    required: int
    names: list
    types: list

    def text(self, **changed):
        """Each of `changed` is SQL for one argument."""
        arguments = []
        for place, (name, kind) in enumerate(zip(self.names, self.types, strict=True)):
            if name in changed or place < self.required or name == "depart_at":
                given = changed.get(name) or SOUND.get(name) or SOUND_OF_TYPE.get(kind, "'1'")
                arguments.append(f'"{name}" => ({given})::{kind}')
        return f"SELECT answer::text FROM {self.name}({', '.join(arguments)}) answer"


def calls(conn):
    return [Call(**row) for row in rows(conn, _CATALOGUE)]


def prepare_calls(db, folder):
    """The graph and the terrain area that the calls name."""
    with db.connect() as conn:
        conn.execute("SELECT cch_build('streets', %s)", [EDGES])
    place = ("EPSG:4326", rasterio.Affine(0.001, 0, 9.99, 0, -0.001, 50.01))
    (folder / "field").mkdir()
    cover = np.where(np.random.default_rng(0).random((40, 40)) < 0.3, FOREST, GRASS)
    Drawn(db, folder / "field", cover, np.indices((40, 40)).sum(axis=0), place)
