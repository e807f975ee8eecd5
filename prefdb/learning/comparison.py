"""How two stored models differ."""

from typing import Any

from prefdb.database import Connection, rows, value
from prefdb.learning.pathfinder import jaccard_distance
from prefdb.payloads import fetch

LATEST = 2000


def compare(conn: Connection, one: int, other: int) -> dict[str, Any]:
    settings = rows(
        conn,
        """SELECT key AS setting, a.settings -> key AS one, b.settings -> key AS other
           FROM model a, model b, jsonb_object_keys(a.settings || b.settings) key
           WHERE (a.id, b.id) = (%s, %s) AND a.settings -> key IS DISTINCT FROM b.settings -> key ORDER BY key""",
        one, other,
    )  # fmt: skip
    weights = rows(
        conn,
        """SELECT feature, max(weight) FILTER (WHERE model_id = %s) AS one, max(weight) FILTER (WHERE model_id = %s) AS other
           FROM preference WHERE cluster = 0 AND model_id IN (%s, %s) GROUP BY feature ORDER BY feature""",
        one, other, one, other,
    )  # fmt: skip
    distances = {}
    for name, seen in (("seen_by_either", "EXISTS"), ("seen_by_neither", "NOT EXISTS")):
        ids = value(
            conn,
            f"""SELECT array_agg(id) FROM (
                    SELECT id FROM trip JOIN trip_route route ON route.trip_id = id
                    WHERE status = 'matched' AND arcs[2] IS NOT NULL
                      AND simulated = (SELECT scores -> 'simulated' = 'true' FROM model WHERE id = %s)
                      AND {seen} (SELECT FROM cluster_assignment WHERE model_id IN (%s, %s) AND trip_id = id)
                    ORDER BY started_at DESC NULLS LAST, id DESC LIMIT {LATEST}) latest""",
            one, one, other,
        )  # fmt: skip
        if ids:
            overlaps = (
                fetch(conn, "_score_trips(%s, %b::int8[], NULL)", model, ids)["overlap"] for model in (one, other)
            )
            means = (float(jaccard_distance(overlap).mean()) for overlap in overlaps)
            distances[name] = {"trips": len(ids), **dict(zip(("one", "other"), means, strict=True))}
    return {"one": one, "other": other, "settings": settings, "fleet_weights": weights, "jaccard_distance": distances}
